// Runs with no fault, from which the expected states are learned.
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import type { Awaitable, StepResult } from '../../faults/machine.ts';
import type { Sequence } from '../../model/sequence.ts';
import { stateOf, type State } from '../../model/state.ts';
import type { Workload } from '../input/workload.ts';
import { diskOn, type Lab } from './lab.ts';
import { failsWithNoFault, type StepName, type Unreturned } from './observation.ts';
import { applyEach } from './apply.ts';

interface Lesson {
  /** The number of the first boot, for its clock, pid and randomness. */
  readonly boot?: number;
  /** Gets what `read` gives before each operation. */
  readonly onTheWay?: (state: State) => void;
  /** Whether to give what `read` gives after a close and a restart instead. */
  readonly reopens?: boolean;
}

/** What `read` gives on the live system after a sequence, with no fault. */
export async function learn(
  lab: Lab,
  workload: Workload,
  sequence: Sequence,
  { boot: bootNumber = 1, onTheWay, reopens }: Lesson = {},
): Promise<State | undefined> {
  const steps = sequence.steps();
  const boots = new Map(steps.map(({ operation, boot }) => [workload.ids[operation]!, boot + bootNumber - 1]));
  const disk = diskOn(lab.prepared, bootNumber);
  const numberFor = (id: number): number => boots.get(id) ?? bootNumber;
  // A write that lags behind its acknowledgement is still part of what the operation means.
  const boot = lab.machine.boot({ disk, number: bootNumber, numberFor, readsAtRest: !onTheWay });
  const when = sequence.length === 0 ? ' and before any operation' : '';
  const must = async (step: StepName, running: Awaitable<StepResult>): Promise<unknown> => {
    const result = await running;
    if (result.status !== 'returned') throw disk.refusal ?? failsWithNoFault(step, result, when);
    return result.value;
  };
  try {
    await must('open', boot.open());
    const places = steps.map(({ operation }) => operation);
    let failure: Unreturned | undefined;
    for (const batch of onTheWay ? places.map((place) => [place]) : [places]) {
      onTheWay?.(stateOf(await must('read', boot.read())));
      failure = await applyEach(boot, workload, batch);
      if (failure) break;
    }
    if (failure && sequence.isStraight) await must('apply', failure);
    const result = failure ?? (await boot.read());
    // Leaving an operation out can make a later one invalid. Such a sequence simply cannot happen.
    const state = result.status === 'returned' || sequence.isStraight ? stateOf(await must('read', result)) : undefined;
    if (result.status === 'returned' || result.status === 'threw') await boot.close();
    if (!state || !reopens) return state;
  } finally {
    boot.stop();
  }
  return readAfterRestart(lab, disk, bootNumber + 1);
}

/** What `read` gives before each operation and after the last, as far as the subject gets. */
export async function keysOnTheWay(lab: Lab, workload: Workload, sequence: Sequence, boot = 1): Promise<string[]> {
  const keys: string[] = [];
  try {
    const last = await learn(lab, workload, sequence, { boot, onTheWay: ({ key }) => keys.push(key) });
    if (last) keys.push(last.key);
  } catch (error) {
    // Runs that matter to the verdict meet the same trouble, and report it.
    if (!(error instanceof CannotCheck)) throw error;
  }
  return keys;
}

const STEPS_AHEAD = 8;

/** The states that the next few operations would give, which show what `read` hides of this one. */
export async function outlook(lab: Lab, workload: Workload, from: Sequence): Promise<string> {
  const ahead = [...workload.ids.keys()].filter((place) => !from.has(place)).slice(0, STEPS_AHEAD);
  if (ahead.length === 0) return '';
  const sequence = ahead.reduce((longer, place) => longer.plus(place, from.boot), from);
  return (await keysOnTheWay(lab, workload, sequence)).slice(from.length + 1).join();
}

async function readAfterRestart({ machine }: Lab, left: Disk, number: number): Promise<State | undefined> {
  const boot = machine.boot({ disk: diskOn(left, number), number, isAfterFault: () => true });
  try {
    const opened = await boot.open();
    const result = opened.status === 'returned' ? await boot.read() : opened;
    const state = result.status === 'returned' ? stateOf(result.value) : undefined;
    if (result.status === 'returned' || result.status === 'threw') await boot.close();
    return state;
  } finally {
    boot.stop();
  }
}
