/** Node has no call that locks a file. The built-in scenarios reach this one under a symbol, on `node:fs`. */
import { FileLocks, type LockRequest } from '../kernel/locks.ts';
import type { Kernel } from '../kernel/kernel.ts';
import { callingProcess } from '../process/virtual-process.ts';
import { bootFor, startJob } from './job.ts';

export const FLOCK: symbol = Symbol.for('powercut.flock');

/** The locks of a process that is alone on its disk. */
const lonely = new WeakMap<Kernel, FileLocks>();

/** Locks the file without waiting, until the descriptor is closed. Says whether it could. */
export function flock(fd: number, mode: NonNullable<LockRequest['mode']>): boolean {
  const { kernel, site } = startJob(bootFor('flock'), 'sync', fd);
  const file = kernel.descriptors.get(fd);
  const siblings = callingProcess()?.siblings;
  const request = (wanted: LockRequest['mode'], from?: string): boolean => {
    const made = { inode: file.inode.id, fd, mode: wanted };
    if (siblings) return siblings.lock(made, file.text, from);
    const locks = lonely.get(kernel) ?? new FileLocks();
    lonely.set(kernel, locks);
    return locks.request(0, made).length === 0;
  };
  if (!request(mode, site)) return false;
  file.onClose = (): void => void request(undefined);
  return true;
}
