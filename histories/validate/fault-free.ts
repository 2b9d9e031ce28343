/** The checks on a whole run with no fault: it writes, and it does the same twice. */
import { present } from '../../base/invariant.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import type { Machine } from '../../faults/machine.ts';
import { collecting } from '../../model/contract.ts';
import { areAlike, isStepFailure, type Observation } from '../../model/observation.ts';
import type { Behaviour } from '../../model/scenario.ts';
import type { Executor } from '../execute/executor.ts';
import { RecoveryCache } from '../execute/recovery-cache.ts';
import { brief, nondeterministic } from '../execute/refusals.ts';
import { callsOf, type Trace } from '../execute/trace.ts';

/** A subject that was seen to reach elsewhere must at least have its operations write here. */
export function hasWritten({ traits, caveats }: Machine, { disk, marks }: Trace): boolean {
  const effectsOfOpen = marks[0]?.at ?? 0;
  const last = disk.log.effects.findLastIndex(({ type }) => type !== 'refusal');
  if (last < 0 || last >= effectsOfOpen) return last >= 0;
  return !(traits.inProcess && caveats.hasAny(['real-write', 'real-process']));
}

/** Whether operations were meant to overlap in this first boot, and did not. */
export function failsToOverlap({ concurrency = 1, processes = 1 }: Behaviour, { linearizations }: Trace): boolean {
  const hasTwo = linearizations.some(({ acknowledged }) => acknowledged > 1);
  return concurrency > 1 && processes === 1 && hasTwo && linearizations.every(({ inFlight }) => inFlight.length < 2);
}

/** Refuses a subject on which a verdict would mean nothing. `trace` is a first boot with no fault. */
export async function checkFaultFree(executor: Executor, trace: Trace): Promise<void> {
  if (executor.harness.machine.traits.deterministic) await checkDeterminism(executor, trace);
}

/** Whether `read` gives the same before and after every operation, so that a lost one could not show. */
export async function isStateConstant({ expectations, workload, conditions }: Executor): Promise<boolean> {
  const first = await expectations.afterStraight(expectations.empty);
  // A predicate may well be given a constant, and need it to stay so. Nothing at all is more likely a slip.
  const isMeant = !conditions.contract.comparesStates || workload.ids.length === 0;
  if (isMeant && first.value !== undefined) return false;
  for (const sequence of expectations.straight(workload.ids.length).steps())
    if ((await expectations.afterStraight(sequence)).key !== first.key) return false;
  return true;
}

async function checkDeterminism(executor: Executor, first: Trace): Promise<void> {
  const second = await executor.firstBoot();
  // A temporary name may be written into a file, so lengths and questions count only where no name varies.
  const namesVary = first.disk.log.effects.some(({ path }, at) => path !== second.disk.log.effects[at]?.path);
  compareCalls(first, second, !namesVary);

  const one = await reopen(executor, first);
  const other = await reopen(executor, second);
  if (!areAlike(one.observation, other.observation)) {
    throw nondeterministic(
      `after two runs with no fault, first ${tell(one.observation)} and then ${tell(other.observation)}`,
    );
  }
  if (!namesVary && !isStepFailure(one.observation) && one.questions !== other.questions)
    throw nondeterministic('after two runs with no fault, `open` and `read` made different calls');
}

function compareCalls(first: Trace, second: Trace, comparesLengths: boolean): void {
  const lengthOf = (effect: Effect | undefined): string =>
    comparesLengths && effect?.type === 'write' ? ` (${effect.requested} bytes)` : '';
  const described = (trace: Trace): string[] =>
    callsOf(trace).map((call, at) => call + lengthOf(trace.disk.log.effects[at]));
  const [one, other] = [described(first), described(second)];
  const place = (one.length > other.length ? one : other).findIndex((_, at) => one[at] !== other[at]);
  if (place < 0) return;
  const callIn = ({ disk }: Trace): string => {
    const effect = disk.log.effects[place];
    return effect ? `${effect.call} ${effect.path}${lengthOf(effect)}` : 'nothing';
  };
  throw nondeterministic(
    `two runs with no fault made different calls (call ${place + 1} was ${callIn(first)}, then ${callIn(second)})`,
  );
}

/** What a restart shows, and how many questions it asks. It has a cache of its own, so that it really runs. */
async function reopen(executor: Executor, trace: Trace): Promise<{ observation: Observation; questions: number }> {
  const cache = new RecoveryCache();
  let seen: Observation | undefined;
  const contract = collecting(executor.conditions.contract, (_, observation) => (seen = observation));
  await executor.with({ contract, cache, meter: { recoveries: 0 } }).restartAfter(trace);
  return { observation: present(seen, 'a restart shows something'), questions: cache.questions };
}

function tell(observation: Observation): string {
  return isStepFailure(observation) ? observation.text : `read gave ${brief(observation.value)}`;
}
