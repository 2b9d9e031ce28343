/** Makes and keeps the recordings of first boots. For one with a fault it tries each way of bringing that about. */
import { serialize } from 'node:v8';
import type { FallibleCall, IoFault } from '../../../faults/disk/injector.ts';
import type { View } from '../../../faults/disk/view.ts';
import { MountNamespace } from '../../mount-namespace.ts';
import type { NativeHost } from '../host.ts';
import { BURNT_CALLS } from '../launch.ts';
import { FullDisk } from './full-disk.ts';
import { Handover } from './handover.ts';
import type { CallAddress, LiveFault } from './live-fault.ts';
import { record, type Recording, type RecordingPlan } from './recording.ts';

/** The calls of a real program vary, so one run may miss its aim. */
const TRIES = 3;
const MOST_RECORDINGS = 256;

/** A fault at one call. */
export interface AimedIoFault {
  readonly fault: IoFault;
  readonly attempt: FallibleCall;
  readonly address: CallAddress;
}

/** Whether the fault is one error and no more, which needs no disk that is really full. */
export function isSingleError({ written, lasts = 'call' }: IoFault): boolean {
  return written === undefined && lasts === 'call';
}

export class RecordingCache {
  readonly host: NativeHost;
  readonly #known = new WeakMap<View, Map<string, Promise<Recording | undefined>>>();
  #canFill: Promise<boolean> | undefined;
  #canAttach = true;

  constructor(host: NativeHost) {
    this.host = host;
  }

  /** Whether this system lets a disk be filled up. */
  canFill(): Promise<boolean> {
    this.#canFill ??= MountNamespace.ifAllowed().then((namespace) => {
      namespace?.close();
      return namespace !== undefined;
    });
    return this.#canFill;
  }

  faultFree(plan: RecordingPlan): Promise<Recording | undefined> {
    return this.#once(plan, undefined, () => record(this.host, plan));
  }

  /** Nothing, if no run with the fault `fits`. */
  struck(
    plan: RecordingPlan,
    aimed: AimedIoFault,
    fits: (recording: Recording) => boolean,
  ): Promise<Recording | undefined> {
    return this.#once(plan, aimed, async () => {
      let cutShort: Recording | undefined;
      for (const live of this.#waysOf(aimed)) {
        const recording = await record(this.host, plan, live);
        if (live.hasFailed || !fits(recording)) continue;
        // Counting from the start would go the same way again.
        if (!recording.isCutShort || live.needs.isCounted) return recording;
        cutShort = recording;
      }
      return cutShort;
    });
  }

  *#waysOf({ fault, attempt, address }: AimedIoFault): Generator<LiveFault> {
    if (!isSingleError(fault)) {
      for (let tries = 0; tries < TRIES; tries++) yield new FullDisk(address, attempt, fault);
      return;
    }
    const code = fault.code ?? (fault.fault === 'eio' ? 'EIO' : 'ENOSPC');
    for (let tries = 0; this.#canAttach && tries < TRIES; tries++) {
      const handover = new Handover(address, code);
      yield handover;
      this.#canAttach = !handover.wasForbidden;
    }
    // strace gives a call either a stop each time or an error once, and a store is found only at a stop.
    if (!address.counted || this.host.mappedFiles.anyWritable) return;
    const { nth, inMainThread } = address.counted;
    const injection = {
      call: address.name,
      nth,
      code,
      burns: !inMainThread && BURNT_CALLS.includes(address.name),
    } as const;
    for (let tries = 0; tries < TRIES; tries++) yield { needs: { isCounted: true, injection } };
  }

  #once(
    { base, steps, stacks }: RecordingPlan,
    aimed: AimedIoFault | undefined,
    make: () => Promise<Recording | undefined>,
  ): Promise<Recording | undefined> {
    const known = this.#known.get(base) ?? new Map<string, Promise<Recording | undefined>>();
    this.#known.set(base, known);
    const key = serialize([steps, stacks, aimed?.fault, aimed?.address]).toString('latin1');
    const recording = known.get(key) ?? make();
    // The oldest goes. A recording with no fault is asked for again and again, and so stays.
    known.delete(key);
    known.set(key, recording);
    for (const oldest of known.keys()) {
      if (known.size <= MOST_RECORDINGS) break;
      known.delete(oldest);
    }
    return recording;
  }
}
