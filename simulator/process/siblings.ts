import type { LockRequest } from '../kernel/locks.ts';

/** The other processes on the disk, as one of them can sense them. */
export interface Siblings {
  /** Its own place among them, counted from 0. */
  readonly index: number;
  readonly count: number;
  /** Whether that process is running. It is then ended, if the signal `kills`. */
  signal(process: number, kills: boolean): boolean;
  /** Whether the request is granted. The path and the site are for people. */
  lock(request: LockRequest, path: string, site: string | undefined): boolean;
  /** If it watches files: waits until another process changes the disk, or until this time since boot, and says true. */
  awaitChange(until: number): boolean;
}

/** The pids of one boot's processes lie this far apart, and so never meet those of a later boot. */
export const PID_STEP = 1000;
