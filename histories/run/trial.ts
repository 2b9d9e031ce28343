import { CannotCheck } from '../../faults/cannot-check.ts';
import { Disk } from '../../faults/disk/disk.ts';
import type { Awaitable, Boot, StepResult } from '../../faults/machine.ts';
import { rulesOf, type Rules } from '../../faults/profiles.ts';
import { Expectations, fromModel } from '../../model/expectations.ts';
import type { Sequence } from '../../model/sequence.ts';
import { copyOf, stateOf, type State } from '../../model/state.ts';
import type { Settings } from '../input/settings.ts';
import type { Workload } from '../input/workload.ts';
import { timeAfter, type Lab } from './lab.ts';
import type { Memo } from './memo.ts';
import { failsWithNoFault, type Observation, type StepName, type Unreturned } from './observation.ts';
import type { Patch } from './patch.ts';

/** One workload under one set of options: all that running its histories needs. */
export interface Trial {
  readonly lab: Lab;
  readonly workload: Workload;
  readonly settings: Settings;
  readonly rules: Rules;
  readonly expectations: Expectations;
  readonly memo: Memo;
  /** How often `open` and `read` really ran after a crash. */
  readonly count: { recoveries: number };
  /** Whether effects record the subject's file and line. */
  readonly sites?: boolean;
  readonly patch?: Patch | undefined;
  /** Set to collect what recoveries show, instead of judging them. */
  readonly observe?: ((acknowledged: number, observation: Observation) => void) | undefined;
}

export function trialOf(lab: Lab, workload: Workload, settings: Settings): Trial {
  const { model } = lab.source.scenario;
  const derive = model ? fromModel(model, workload.operations) : (sequence: Sequence) => learn(lab, workload, sequence);
  const rules = rulesOf(settings.profile);
  return {
    lab,
    workload,
    settings,
    rules,
    expectations: new Expectations(derive, model ? undefined : (sequence) => outlook(lab, workload, sequence)),
    memo: lab.memo,
    count: { recoveries: 0 },
  };
}

export function withSettings(trial: Trial, changes: Partial<Settings>): Trial {
  const settings = { ...trial.settings, ...changes };
  return { ...trial, settings, rules: rulesOf(settings.profile), count: { recoveries: 0 } };
}

export function firstDisk({ prepared }: Lab, bootNumber = 1): Disk {
  const disk = new Disk(prepared, bootNumber);
  disk.startsAfter = timeAfter(prepared);
  return disk;
}

/** Applies the operations at these places one by one. Gives the first result that is not a return, if any. */
export async function applyEach(
  boot: Boot,
  workload: Workload,
  places: readonly number[],
): Promise<Unreturned | undefined> {
  let started = 0;
  let failure: Unreturned | undefined;
  await boot.apply({
    concurrency: 1,
    next: () => (failure || started === places.length ? undefined : entry(workload, places[started++]!)),
    ended: (_, result) => {
      if (result.status !== 'returned') failure = result;
    },
  });
  return failure;
}

/** The subject gets a copy, so that it cannot change an operation for later boots. */
export function entry({ ids, operations }: Workload, place: number): { index: number; operation: unknown } {
  return { index: ids[place]!, operation: copyOf(operations[place]) };
}

interface Lesson {
  /** The number of the first boot, for its clock, pid and randomness. */
  readonly boot?: number;
  /** Gets what `read` gives before each operation of a straight sequence. */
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
  const disk = firstDisk(lab, bootNumber);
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
async function outlook(lab: Lab, workload: Workload, from: Sequence): Promise<string> {
  const ahead = [...workload.ids.keys()].filter((place) => !from.has(place)).slice(0, STEPS_AHEAD);
  if (ahead.length === 0) return '';
  const sequence = ahead.reduce((longer, place) => longer.plus(place, from.boot), from);
  return (await keysOnTheWay(lab, workload, sequence)).slice(from.length + 1).join();
}

async function readAfterRestart({ machine }: Lab, left: Disk, number: number): Promise<State | undefined> {
  const disk = new Disk(left, number);
  disk.startsAfter = timeAfter(left);
  const boot = machine.boot({ disk, number, isAfterFault: () => true });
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
