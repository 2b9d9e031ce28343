import { nameOf, type Effect, type NameEffect } from '../../faults/disk/effects.ts';
import { textOfName, walk } from '../../faults/disk/tree.ts';
import { workloadOf } from '../input/workload.ts';
import { firstBoot } from '../run/boot.ts';
import { NO_FAULT } from '../run/plan.ts';
import { crashesUpTo, type Crash, type Failure, type Stage } from '../run/stage.ts';
import { trialOf, type Trial } from '../run/trial.ts';
import { lossesOf } from './clues.ts';
import { Inspection } from './inspection.ts';
import type { Case } from './shrink.ts';
import { stepAround } from './steps.ts';
import { crashedDisk } from './symptoms.ts';

/** The step that a fault hit. */
export interface Scene {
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
  readonly scenes: readonly Scene[];
  readonly lost: readonly Effect[];
  readonly inspection: Inspection;
  /** The paths on the crashed disk. */
  readonly present: ReadonlySet<string>;
  /** The calls that the subject makes when nothing stops it. */
  readonly normal: readonly Effect[];
  /** The call that gives a path the file that it ends up with. A temporary file or a lock has none. */
  settling(path: string): NameEffect | undefined;
  /** Of the files that these steps make, those that later ones append to. */
  readonly logs: ReadonlySet<string>;
}

export async function evidenceOf(shrunk: Case): Promise<Evidence> {
  const { trial, failure } = shrunk;
  const crashes = crashesUpTo(failure.crash);
  const struck = crashes.filter(({ stage }) => stage.strike);
  const scenes = [
    ...struck.flatMap((crash) => troublesIn(crash).map((at) => sceneOf(crashes, crash, at + 1, true))),
    ...crashes
      .filter(({ cut }) => cut.crash !== 'none')
      .map((crash) => sceneOf(crashes, crash, crash.cut.effects, false))
      .reverse(),
  ];
  const inspection = new Inspection(shrunk);
  const stages = struck.length > 0 ? [await firstBoot(trial, NO_FAULT)] : [];
  stages.unshift(...crashes.map(({ stage }) => stage).filter(({ strike }) => !strike));
  const normal = stages.flatMap(({ disk, start }) => disk.log.effects.slice(start));

  const lastChange = new Map<string, NameEffect>();
  for (const effect of [...trial.lab.prepared.log.effects, ...normal]) {
    if (effect.type === 'name') lastChange.set(effect.path, effect).set(nameOf(effect), effect);
  }
  const settling = (path: string): NameEffect | undefined => {
    const own = lastChange.get(path);
    if (own?.added && nameOf(own) === path) return own;
    // A folder that is renamed into place brings its files along.
    const folder = path.includes('/') ? settling(path.slice(0, path.lastIndexOf('/'))) : undefined;
    return folder?.to === undefined || normal.indexOf(folder) < normal.indexOf(own!) ? undefined : folder;
  };
  const makesFile = ({ done, isOpening }: Scene): boolean =>
    !isOpening && done.some((it) => it.call === 'create' && settling(it.path)?.call === 'create');
  return {
    failure,
    logs: scenes.some(makesFile) ? await logsOf(trial) : new Set(),
    scenes,
    inspection,
    normal,
    settling,
    lost: lossesOf(failure).map(({ effect }) => effect),
    present: new Set(Array.from(walk(crashedDisk(failure)), ({ path }) => textOfName(path))),
  };
}

/** Where the I/O fault struck, and where each later step first met a disk that was still full. */
function troublesIn({ stage, cut }: Crash): number[] {
  const troubles = [stage.strike!.at];
  for (let at = troubles[0]!; at < cut.effects; at++) {
    if (stage.disk.log.effects[at]!.type === 'refusal' && at >= stepAround(stage, troubles.at(-1)! + 1).end)
      troubles.push(at);
  }
  return troubles;
}

/** Shrinking may have left only the operation that makes a log, so this runs the whole workload. */
async function logsOf({ lab, settings, workload }: Trial): Promise<Set<string>> {
  const whole = trialOf(lab, await workloadOf(lab.source.scenario, settings.seed, workload.number), settings);
  const stage = await firstBoot(whole, NO_FAULT);
  const logs = new Set<string>();
  const written = new Set<string>();
  let end = 0;
  for (const [at, effect] of stage.disk.log.effects.entries()) {
    if (at >= end) {
      end = stepAround(stage, at + 1).end;
      written.clear();
    }
    if (effect.type !== 'write' || written.has(effect.path)) continue;
    written.add(effect.path);
    if (effect.sizeBefore > 0 && effect.offset >= effect.sizeBefore) logs.add(effect.path);
  }
  return logs;
}

function sceneOf(crashes: readonly Crash[], crash: Crash, stop: number, isStrike: boolean): Scene {
  const { stage, cut } = crash;
  const { start, end, isOpening, returned } = stepAround(stage, stop);
  const calls = (of: Stage, from: number, to: number): Effect[] =>
    of.disk.log.effects.slice(from, to).filter(({ call }) => call !== 'revert');
  const laterBoots = crashes.slice(crashes.indexOf(crash) + 1);
  return {
    crash,
    isOpening,
    done: calls(stage, start, Math.min(end, cut.effects)),
    toCome: calls(stage, cut.effects, end),
    struck: isStrike ? calls(stage, stop - 1, end)[0] : undefined,
    returned,
    later: [
      ...calls(stage, end, cut.effects),
      ...laterBoots.flatMap((it) => calls(it.stage, it.stage.start, it.cut.effects)),
    ],
  };
}
