import { inspect } from 'node:util';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { StepResult } from '../../faults/machine.ts';
import { DIR } from '../../simulator/process/context.ts';
import type { State } from '../../model/state.ts';

export type StepName = 'setup' | 'open' | 'read' | 'apply' | 'close';

/** A step that did not return. */
export interface Trouble {
  readonly step: StepName;
  readonly hung: boolean;
  /** Such as `open threw SyntaxError: ...`. */
  readonly text: string;
}

/** What came of opening and reading. */
export type Observation = State | Trouble;

export type Unreturned = Exclude<StepResult, { status: 'returned' }>;

export function isTrouble(observation: Observation): observation is Trouble {
  return 'step' in observation;
}

const LONGEST_MESSAGE = 400;

export function troubleOf(step: StepName, result: Unreturned): Trouble {
  if (result.status === 'hung')
    return { step, hung: true, text: `${step} ${result.spin ? 'spins for ever' : 'hangs'}` };
  const { error } = result;
  const isError = typeof error === 'object' && error !== null && 'message' in error;
  const message = isError ? `${(error as Error).name ?? 'Error'}: ${String(error.message)}` : inspect(error);
  const verb = result.status === 'threw' ? 'threw' : 'ended the process with';
  const text = `${step} ${verb} ${message.replaceAll(`${DIR}/`, '').slice(0, LONGEST_MESSAGE)}`;
  return { step, hung: false, text };
}

/** With no fault in play, a step that does not return says nothing about crashes. */
export function failsWithNoFault(step: StepName, result: Unreturned, when = ''): CannotCheck {
  if (result.status === 'hung' && result.spin) {
    const { site } = result.spin;
    return new CannotCheck(
      `With no fault${when}, ${troubleOf(step, result).text}${site ? `, at ${site}` : ''}.`,
      'Make that loop end. If it is only slow, raise `timeout`.',
    );
  }
  const cause = result.status === 'hung' ? undefined : result.error;
  const { code, path } = (cause ?? {}) as { code?: unknown; path?: unknown };
  let remedy = 'Make the scenario pass with no fault first.';
  if (result.status === 'hung') remedy += ' Every promise that it awaits must settle.';
  else if (code === 'ENOENT' && path) remedy += ' Create what it needs in `setup`, or let it cope with a missing file.';
  remedy += ' If the subject uses an addon, a worker or a child process, set `native: true`.';
  return new CannotCheck(`With no fault${when}, ${troubleOf(step, result).text}`, remedy, { cause });
}

export function nondeterministic(difference: string): CannotCheck {
  return new CannotCheck(
    `The subject is not deterministic: ${difference}.`,
    'If it keeps state at module level, give the scenario as a file or URL, so that each reboot loads it afresh. ' +
      'Otherwise remove its outside source of variation, such as a real file or a counter in the test.',
  );
}
