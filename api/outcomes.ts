/** The same search as a check's, under a contract that collects what recoveries show instead of judging it. */
import { CannotCheck } from '../base/cannot-check.ts';
import { flag } from '../base/input.ts';
import type { Outcome } from '../formats/report.ts';
import type { FaultModel } from '../histories/execute/fault-model.ts';
import { wroteNothing } from '../histories/execute/refusals.ts';
import { DEFAULT_SECONDS } from '../histories/search/budget.ts';
import type { Coverage } from '../histories/search/coverage.ts';
import { search } from '../histories/search/search.ts';
import { collecting, type Collect } from '../model/contract.ts';
import { isStepFailure } from '../model/observation.ts';
import { withHarness } from './open-machine.ts';
import type { OutcomeOptions } from './option-types.ts';
import { settingsOf, type Settings } from './options.ts';
import { planOf } from './plan.ts';
import { reportOf } from './build-report.ts';
import { loadSource } from './source.ts';

const SOME_ORDERS = 'Not every order of timers, signals and pending calls was tried, so those may give more outcomes.';

export async function outcomes(
  given: unknown,
  { partial, errors, ...options }: OutcomeOptions = {},
): Promise<{ found: Outcome[]; warnings: readonly string[] }> {
  const mayBePartial = flag('partial', partial);
  const listsErrors = flag('errors', errors);
  const source = await loadSource(given, options);
  const asked = settingsOf(source.scenario, options);
  const settings = mayBePartial ? asked : forAllOutcomes(asked);

  const seen = new Map<string, Outcome>();
  const add = (key: string, outcome: Outcome): unknown => seen.has(key) || seen.set(key, outcome);
  const collect: Collect = (acknowledged, it) => {
    if (!isStepFailure(it)) add(`${acknowledged} ${it.key}`, { acknowledged, state: it.value });
    else if (listsErrors) add(`${acknowledged} ! ${it.text}`, { acknowledged, state: undefined, error: it.text });
  };
  const plan = planOf(settings);

  const { bound, states, warnings } = await withHarness(source, settings, async (harness) => {
    // The search may be starting over.
    seen.clear();
    const contract = collecting(plan.contract, collect);
    const coverageOf = async (model: FaultModel): Promise<Coverage> =>
      (await search(harness, { ...plan, model, contract, triesSecondCrashes: false })).coverage;
    let coverage = await coverageOf(plan.model);
    if (coverage.stopped && !mayBePartial) {
      // The orders of one process can be endless, and the list has never had to be complete in those.
      coverage = await coverageOf(plan.model.with({ focus: { isPlainOrder: true } }));
      coverage.caveats.add('some-orders', SOME_ORDERS);
    }
    if (!coverage.wrote) throw wroteNothing(harness.machine.traits);
    return reportOf(source, harness, settings, coverage, []);
  });
  if (bound && bound.reason !== 'unexplored' && !mayBePartial) {
    throw new CannotCheck(
      `The search was not exhaustive (${bound.reason}, after ${states} states), so there may be more outcomes.`,
      'Raise `budget`, use fewer operations or faults, or accept what was seen with `partial`.',
    );
  }
  return { found: [...seen.values()].sort((a, b) => a.acknowledged - b.acknowledged), warnings };
}

function forAllOutcomes(settings: Settings): Settings {
  const { shard, states, recoveries, budget } = settings;
  if (shard && shard.count > 1) {
    throw new CannotCheck(
      'One shard sees only a share of the outcomes.',
      'Leave `shard` out, or accept that share with `partial`.',
    );
  }
  // Giving up early is of no use to a caller who needs all of them.
  return states === undefined && recoveries === undefined
    ? { ...settings, budget: budget ?? DEFAULT_SECONDS }
    : settings;
}
