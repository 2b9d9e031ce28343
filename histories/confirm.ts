import { release } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import { CannotCheck } from '../base/cannot-check.ts';
import type { Disk } from '../faults/disk/disk.ts';
import { ROOT } from '../faults/disk/view.ts';
import { DIR_NAME } from '../faults/machine.ts';
import { mirror } from '../native/runner/write-view.ts';
import { PROFILES } from '../faults/profiles.ts';
import { randomStream } from '../base/random.ts';
import type { RealFilesystem } from '../native/loopback/filesystems.ts';
import { requireLoopDevice, withLoopDevice, type LoopDevice } from '../native/loopback/loop-device.ts';
import type { FindingKind } from '../model/scenario.ts';
import { MOST_EXPECTED } from './explain/finding.ts';
import { show } from './explain/show.ts';
import { entriesOf } from './explain/story.ts';
import { aimsAt } from './real/aims.ts';
import { RealHistory, type RealStep } from './real/real-history.ts';
import { readReplay, type Replay } from './replay-file.ts';
import { withReplay } from './replay.ts';
import type { DiskEntry } from './report.ts';
import { isTrouble } from './run/observation.ts';
import type { Failure } from './run/stage.ts';

export interface ConfirmOptions {
  readonly fs: RealFilesystem;
  readonly tries: number;
  /** Ends the tries early. */
  readonly signal?: AbortSignal | undefined;
  readonly onTry?: ((number: number) => void) | undefined;
}

/** A failure on the real filesystem. */
export interface Sighting {
  readonly history: readonly RealStep[];
  /** The operations applied after a good recovery, if it took those to fail. */
  readonly followUp: readonly string[];
  readonly disk: readonly DiskEntry[];
  readonly expected: readonly string[];
  readonly actual: string;
  readonly threw: boolean;
}

/** docs/real-kernel.md describes each field. */
export interface Confirmation {
  readonly scenario: string;
  readonly finding: Replay['finding'];
  readonly confirmed: boolean;
  readonly kernel: string;
  readonly fs: RealFilesystem;
  readonly tries: number;
  readonly predicted: boolean | null;
  readonly seen: Sighting | null;
  readonly otherKinds: readonly FindingKind[];
}

/** Tries to bring about a replay file's finding on a real filesystem. */
export async function confirm(file: string, given: unknown, options: ConfirmOptions): Promise<Confirmation> {
  const { fs, tries: most, signal, onTry } = options;
  refuseDeviceFaults(readReplay(file));
  requireLoopDevice(fs);
  return withReplay(file, given, {}, async (trial, recorded) => {
    const { scenario, finding } = recorded;
    const { aims, isPredicted: predicted, isSought } = await aimsAt(trial, recorded, PROFILES[fs], signal);
    const otherKinds = new Set<FindingKind>();
    let [tries, seen] = [0, null as Sighting | null];

    const tryAll = async (rig: LoopDevice): Promise<void> => {
      const start = trial.lab.prepared;
      const prepared = rig.prepare((dir) => mirror(start, start.lookup(ROOT, DIR_NAME)!, dir));
      for (; tries < most && !seen && !signal?.aborted; tries++) {
        onTry?.(tries + 1);
        // Each aim is first tried as it is.
        const random = tries < aims.length ? undefined : randomStream(trial.settings.seed, 'confirm', tries);
        const history = new RealHistory(rig, prepared, trial);
        const verdict = await history.run(aims[tries % aims.length]!, random);
        if (typeof verdict === 'object' && !isSought(verdict)) otherKinds.add(verdict.kind);
        else if (typeof verdict === 'object') seen = sightingOf(history, verdict, trial.workload.operations);
        await setImmediate();
      }
    };
    const written = Math.max(...aims.map(({ first }) => bytesIn(first.stage.disk))) * trial.settings.depth;
    await withLoopDevice(fs, tryAll, bytesIn(trial.lab.prepared) + written);
    const outcome = { confirmed: seen !== null, kernel: release(), fs, tries, predicted, seen };
    return { scenario: scenario.name, finding, ...outcome, otherKinds: [...otherKinds] };
  });
}

function refuseDeviceFaults({ boots, finding }: Replay): void {
  if (!boots.some(({ fault, ending }) => fault || ending?.crash === 'corrupt')) return;
  throw new CannotCheck(
    `Only power cuts and kills can be made for real, and this finding needs more: ${finding.summary}.`,
    'Confirm a finding of `--faults power,kill`. To look at this one, use `powercut replay --export DIR`.',
  );
}

function bytesIn({ log }: Disk): number {
  return log.effects.reduce((sum, effect) => sum + (effect.type === 'write' ? effect.bytes.length : 0), 0);
}

function sightingOf({ steps, found }: RealHistory, failure: Failure, operations: readonly unknown[]): Sighting {
  const { observation, oracle, followUp = [] } = failure;
  const threw = isTrouble(observation);
  return {
    history: steps,
    followUp: followUp.map((place) => show(operations[place])),
    disk: entriesOf(found!),
    expected: oracle.states.slice(-MOST_EXPECTED).map(({ value }) => show(value)),
    actual: threw ? observation.text : show(observation.value),
    threw,
  };
}
