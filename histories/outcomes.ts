import { CannotCheck } from '../base/cannot-check.ts';
import type { Options } from './input/options.ts';
import { settingsOf } from './input/settings.ts';
import { loadSource } from './input/source.ts';
import { flag } from './input/validate.ts';
import type { Outcome } from './report.ts';
import { reportOf } from './check.ts';
import { wroteNothing } from './run/baseline.ts';
import { withLab } from './run/lab.ts';
import { isTrouble, type Observation } from './run/observation.ts';
import { DEFAULT_BUDGET, search } from './search/search.ts';

export interface OutcomeOptions<State = unknown> extends Options<State> {
  /** Whether to return what was seen when the search was not exhaustive, instead of throwing. Default false. */
  readonly partial?: boolean | undefined;
  /** Whether to list the recoveries that throw or hang too. Default false. */
  readonly errors?: boolean | undefined;
}

export async function outcomes(
  given: unknown,
  { partial, errors, ...options }: OutcomeOptions = {},
): Promise<{ found: Outcome[]; warnings: readonly string[] }> {
  const mayBePartial = flag('partial', partial);
  const listsErrors = flag('errors', errors);
  const source = await loadSource(given, options?.timeout);
  let settings = settingsOf(source.scenario, options);
  if (settings.shard.count > 1 && !mayBePartial) {
    throw new CannotCheck(
      'One shard sees only a share of the outcomes.',
      'Leave `shard` out, or accept that share with `partial`.',
    );
  }
  // Giving up early is of no use to a caller who needs all of them.
  if (!mayBePartial && settings.states === undefined && settings.recoveries === undefined)
    settings = { ...settings, budget: settings.budget ?? DEFAULT_BUDGET };
  const seen = new Map<string, Outcome>();
  const observe = (acknowledged: number, observation: Observation): void => {
    const key = `${acknowledged} ${isTrouble(observation) ? `! ${observation.text}` : observation.key}`;
    if (seen.has(key) || (isTrouble(observation) && !listsErrors)) return;
    seen.set(
      key,
      isTrouble(observation)
        ? { acknowledged, state: undefined, error: observation.text }
        : { acknowledged, state: observation.value },
    );
  };

  const warnings = await withLab(
    source,
    settings.seed,
    async (lab) => {
      const tally = await search(lab, settings, { ...options, observe });
      if (!tally.wrote) throw wroteNothing();
      const { bound, states, warnings } = reportOf(lab, settings, tally, []);
      if (!bound || mayBePartial) return warnings;
      throw new CannotCheck(
        `The search was not exhaustive (${bound.reason}, after ${states} states), so there may be more outcomes.`,
        'Raise `budget`, use fewer operations or faults, or accept what was seen with `partial`.',
      );
    },
    settings.timeout,
  );
  return { found: [...seen.values()].sort((a, b) => a.acknowledged - b.acknowledged), warnings };
}
