/** What the guesses look at: the steps that the faults hit, what was lost, and what the subject does when nothing stops it. */
import { nameOf, type Effect, type NameEffect } from '../../faults/disk/effects.ts';
import { textOfName, walk } from '../../faults/disk/tree.ts';
import type { Executor } from '../../histories/execute/executor.ts';
import { lossesOf } from '../../histories/execute/losses.ts';
import { crashesUpTo, type Crash, type Trace } from '../../histories/execute/trace.ts';
import type { Failure } from '../../histories/execute/verdict.ts';
import type { FailingHistory } from '../../histories/shrink/shrink.ts';
import { wholeRun } from '../experiments/plain-runs.ts';
import { ReadSet } from './read-set.ts';
import { stepAround } from '../step-spans.ts';
import { crashedDisk } from '../symptoms.ts';

/** The step that a fault hit. */
export interface FaultedStep {
  readonly crash: Crash;
  readonly isOpening: boolean;
  /** The step's calls up to the crash. */
  readonly done: readonly Effect[];
  /** Those that the crash prevented. */
  readonly toCome: readonly Effect[];
  /** The call that an I/O fault struck, if this is its step, and whether the step returned all the same. */
  readonly struck: Effect | undefined;
  readonly returned: boolean;
  /** The history's calls after the step. */
  readonly later: readonly Effect[];
}

export interface Evidence {
  readonly failure: Failure;
  /** The steps that met an I/O fault, and then that of each crash, the last first. */
  readonly steps: readonly FaultedStep[];
  readonly lost: readonly Effect[];
  readonly readSet: ReadSet;
  /** The paths on the crashed disk. */
  readonly present: ReadonlySet<string>;
  /** The calls that the subject makes when nothing stops it. */
  readonly normal: readonly Effect[];
  /** The call that gives a path the file that it ends up with. A temporary file or a lock has none. */
  settling(path: string): NameEffect | undefined;
  /** Of the files that these steps make, those that later ones append to. */
  readonly logs: ReadonlySet<string>;
}

export async function evidenceOf(history: FailingHistory): Promise<Evidence> {
  const { executor, failure } = history;
  const crashes = crashesUpTo(failure.crash);
  const struck = crashes.filter(({ trace }) => trace.injected);
  const steps = [
    ...struck.flatMap((crash) => troublesIn(crash).map((at) => faultedStep(crashes, crash, at + 1, true))),
    ...crashes
      .filter(({ cut }) => cut.crash !== 'none')
      .map((crash) => faultedStep(crashes, crash, crash.cut.effects, false))
      .reverse(),
  ];
  const readSet = new ReadSet(history);
  const traces = struck.length > 0 ? [await executor.firstBoot()] : [];
  traces.unshift(...crashes.map(({ trace }) => trace).filter(({ injected }) => !injected));
  const normal = traces.flatMap(({ disk, start }) => disk.log.effects.slice(start));

  const lastChange = new Map<string, NameEffect>();
  for (const effect of [...executor.harness.prepared.log.effects, ...normal]) {
    if (effect.type === 'name') lastChange.set(effect.path, effect).set(nameOf(effect), effect);
  }
  const settling = (path: string): NameEffect | undefined => {
    const own = lastChange.get(path);
    if (own?.added && nameOf(own) === path) return own;
    // A folder that is renamed into place brings its files along.
    const folder = path.includes('/') ? settling(path.slice(0, path.lastIndexOf('/'))) : undefined;
    return folder?.to === undefined || normal.indexOf(folder) < (own ? normal.indexOf(own) : -1) ? undefined : folder;
  };
  const makesFile = ({ done, isOpening }: FaultedStep): boolean =>
    !isOpening && done.some((it) => it.call === 'create' && settling(it.path)?.call === 'create');
  return {
    failure,
    logs: steps.some(makesFile) ? await logsOf(executor) : new Set(),
    steps,
    readSet,
    normal,
    settling,
    lost: lossesOf(failure).map(({ effect }) => effect),
    present: new Set(Array.from(walk(crashedDisk(failure)), ({ path }) => textOfName(path))),
  };
}

/** Where the I/O fault struck, and where each later step first met a disk that was still full. */
function troublesIn({ trace, cut }: Crash): number[] {
  if (!trace.injected) return [];
  let latest = trace.injected.at;
  const troubles = [latest];
  for (let at = latest; at < cut.effects; at++) {
    if (trace.disk.log.effects[at]?.type !== 'refusal' || at < stepAround(trace, latest + 1).end) continue;
    troubles.push(at);
    latest = at;
  }
  return troubles;
}

/** Shrinking may have left only the operation that makes a log, so this runs the whole workload. */
async function logsOf(executor: Executor): Promise<Set<string>> {
  const trace = await wholeRun(executor);
  const logs = new Set<string>();
  const written = new Set<string>();
  let end = 0;
  for (const [at, effect] of trace.disk.log.effects.entries()) {
    if (at >= end) {
      end = stepAround(trace, at + 1).end;
      written.clear();
    }
    if (effect.type !== 'write' || written.has(effect.path)) continue;
    written.add(effect.path);
    if (effect.sizeBefore > 0 && effect.offset >= effect.sizeBefore) logs.add(effect.path);
  }
  return logs;
}

function faultedStep(crashes: readonly Crash[], crash: Crash, stop: number, isInjected: boolean): FaultedStep {
  const { trace, cut } = crash;
  const { start, end, isOpening, returned } = stepAround(trace, stop);
  const calls = (of: Trace, from: number, to: number): Effect[] =>
    of.disk.log.effects.slice(from, to).filter(({ call }) => call !== 'revert');
  const laterBoots = crashes.slice(crashes.indexOf(crash) + 1);
  return {
    crash,
    isOpening,
    done: calls(trace, start, Math.min(end, cut.effects)),
    toCome: calls(trace, cut.effects, end),
    struck: isInjected ? calls(trace, stop - 1, end)[0] : undefined,
    returned,
    later: [
      ...calls(trace, end, cut.effects),
      ...laterBoots.flatMap((it) => calls(it.trace, it.trace.start, it.cut.effects)),
    ],
  };
}
