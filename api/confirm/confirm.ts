/** Brings a finding about on a real filesystem: the same calls on a loop device, a real cut, and the real recovery. */
import { release } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { CannotCheck } from '../../base/cannot-check.ts';
import { present } from '../../base/invariant.ts';
import { randomStream } from '../../base/random.ts';
import { MOST_EXPECTED } from '../../diagnosis/finding.ts';
import { show } from '../../diagnosis/show.ts';
import { entriesOf } from '../../diagnosis/timeline.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import { PROFILES } from '../../faults/profiles.ts';
import type { Confirmation, Sighting } from '../../formats/confirmation.ts';
import { readReplay, type Replay } from '../../formats/replay.ts';
import type { Failure } from '../../histories/execute/verdict.ts';
import { isStepFailure } from '../../model/observation.ts';
import type { FindingKind } from '../../model/scenario.ts';
import type { RealFilesystem } from '../../native/loopback/filesystems.ts';
import { requireLoopDevice, withLoopDevice, type LoopDevice } from '../../native/loopback/loop-device.ts';
import { mirrorFolders } from '../../native/runner/write-view.ts';
import { withReplay } from '../replay.ts';
import { candidatesFor } from './candidates.ts';
import { RealHistory } from './real-history.ts';

export interface ConfirmOptions {
  readonly fs: RealFilesystem;
  readonly tries: number;
  /** Ends the tries early. */
  readonly signal?: AbortSignal | undefined;
  readonly onTry?: ((number: number) => void) | undefined;
}

/** Tries to bring about a replay file's finding on a real filesystem. */
export async function confirm(file: string, given: unknown, options: ConfirmOptions): Promise<Confirmation> {
  const { fs, tries: most, signal, onTry } = options;
  refuseDeviceFaults(readReplay(file));
  requireLoopDevice(fs);
  return withReplay(file, given, {}, async ({ executor, recorded }) => {
    const { harness, model, workload } = executor;
    const { candidates, predicted, isSought } = await candidatesFor(executor, recorded, PROFILES[fs], signal);
    const otherKinds = new Set<FindingKind>();
    let tries = 0;

    const tryAll = async (device: LoopDevice): Promise<Sighting | null> => {
      const prepared = device.prepare((dir) => mirrorFolders(harness.prepared, (name) => join(dir, '..', name)));
      while (tries < most && !signal?.aborted) {
        const candidate = present(candidates[tries % candidates.length], 'there is a candidate');
        // Each candidate is first tried as it is.
        const random = tries < candidates.length ? undefined : randomStream(model.seed, 'confirm', tries);
        tries++;
        onTry?.(tries);
        const history = new RealHistory(device, prepared, executor);
        const verdict = await history.run(candidate, random);
        if (verdict.type === 'failed' && isSought(verdict)) return sightingOf(history, verdict, workload.operations);
        if (verdict.type === 'failed') otherKinds.add(verdict.kind);
        await setImmediate();
      }
      return null;
    };
    const written = Math.max(...candidates.map(({ first }) => bytesIn(first.trace.disk))) * model.depth;
    const seen = await withLoopDevice(fs, tryAll, bytesIn(harness.prepared) + written);
    const outcome = { confirmed: seen !== null, kernel: release(), fs, tries, predicted, seen };
    return { scenario: recorded.scenario.name, finding: recorded.finding, ...outcome, otherKinds: [...otherKinds] };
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
  const threw = isStepFailure(observation);
  return {
    history: steps,
    followUp: followUp.map((place) => show(operations[place])),
    disk: entriesOf(present(found, 'a failure follows a crash')),
    expected: oracle.states.slice(-MOST_EXPECTED).map(({ value }) => show(value)),
    actual: threw ? observation.text : show(observation.value),
    threw,
  };
}
