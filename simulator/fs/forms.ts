import { resolve } from 'node:path';
import type { AnyFunction } from '../process/patches/patch.ts';
import { REJECTED } from './arguments.ts';
import { driveAsync, driveSync } from './run-steps.ts';
import { RequestFailure } from './errors.ts';
import { bootFor, refuseCall, startJob } from './job.ts';
import { refuseLaterOptions } from './later-node.ts';
import { forRealDisk, locate, workingDirectory } from './locate.ts';
import { real } from './real-fs.ts';
import type { Job, Steps } from './steps.ts';

/** The one definition of a call, from which its three forms derive. */
export interface FsCall {
  readonly name: string;
  readonly steps: (job: Job, ...args: never[]) => Steps<unknown>;
  /** Which arguments are paths or descriptors. */
  readonly targets: readonly number[];
  /** Which arguments name something that the call changes. */
  readonly changes?: (args: readonly unknown[]) => readonly number[];
  /** Set when the result is a `Transfer`. */
  readonly transfers?: boolean;
}

/** How many bytes were read or written, and the buffer or buffers that they were in. */
export type Transfer = [count: number, data: unknown];

export function callSync(call: FsCall, args: unknown[]): unknown {
  const job = startJob(bootFor(call.name), 'sync', args[0]);
  refuseLaterOptions(call, 'sync', args);
  try {
    const result = driveSync(job, call.steps(job, ...(args as never[])));
    return call.transfers ? (result as Transfer)[0] : result;
  } catch (thrown) {
    throw errorFor(job, call, args, thrown);
  }
}

export function callWithCallback(call: FsCall, args: unknown[], callback: AnyFunction): void {
  const boot = bootFor(call.name);
  if (!boot.alive) return;
  const job = startJob(boot, 'callback', args[0]);
  refuseLaterOptions(call, 'callback', args);
  let hasReturned = false;
  driveAsync(job, call.steps(job, ...(args as never[])), (failed, outcome) => {
    if (outcome === REJECTED && !hasReturned) throw errorFor(job, call, args, outcome);
    const results = failed ? [errorFor(job, call, args, outcome)] : outcome === undefined ? [null] : [null, outcome];
    if (call.transfers) results.splice(1, 1, ...(failed ? [0, args[1]] : (outcome as Transfer)));
    if (hasReturned) callback(...results);
    else process.nextTick(callback, ...results);
  });
  hasReturned = true;
}

export function callWithPromise(call: FsCall, args: unknown[]): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const boot = bootFor(call.name);
    if (!boot.alive) return;
    const job = startJob(boot, 'promise', args[0]);
    refuseLaterOptions(call, 'promise', args);
    driveAsync(job, call.steps(job, ...(args as never[])), (failed, outcome) => {
      if (failed) reject(errorFor(job, call, args, outcome));
      else resolve(outcome);
    });
  });
}

function errorFor(job: Job, call: FsCall, args: unknown[], thrown: unknown): unknown {
  if (thrown instanceof RequestFailure) {
    job.boot.onNews?.(`${thrown.code} from ${call.name}`);
    return thrown.toError(job.boot.sites);
  }
  return thrown === REJECTED ? rejectionOf(job, call, args) : thrown;
}

/** Node checks arguments before it touches the disk, where a simulated path or descriptor names nothing anyway. */
function rejectionOf(job: Job, { name, targets }: FsCall, args: unknown[]): unknown {
  const absolute = args.map((value, index) => {
    if (!targets.includes(index)) return value;
    const path = locate(value);
    return path ? resolve(workingDirectory(), path.given) : forRealDisk(value, job.boot.cwd);
  });
  try {
    (Reflect.get(real, `${name.replace('.native', '')}Sync`) as AnyFunction)(...absolute);
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).syscall) return error;
  }
  try {
    return refuseCall(
      `${name} with unusual arguments`,
      'Pass the arguments that Node documents, or set `native: true`.',
    );
  } catch (refusal) {
    return refusal;
  }
}
