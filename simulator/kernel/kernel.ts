/**
 * The kernel stands between a system call and the disk. It walks paths, checks permissions, keeps descriptors and
 * gives the errors that Linux would. What is left of a call after that is a primitive effect on the disk.
 */
import type { CannotCheck } from '../../base/cannot-check.ts';
import type { Disk, FlushScope } from '../../faults/disk/disk.ts';
import { PROFILES, rulesOf, type Rules } from '../../faults/profiles.ts';
import { Descriptors, type FileDescription } from './descriptors.ts';
import { Permissions } from './permissions.ts';
import { user } from './user.ts';
import type { Bind } from '../../faults/disk/binds.ts';

const NO_BINDS: readonly Bind[] = [];

const LINUX = rulesOf(PROFILES.posix);

export interface CachedWrite {
  readonly file: FileDescription;
  readonly scope: Required<Pick<FlushScope, 'range' | 'began'>>;
}

/** What the system calls of one boot share. Each call is a function of it, and follows Linux on ext4, but for `rules`. */
export class Kernel {
  readonly disk: Disk;
  readonly user: Permissions;
  /** The real user, which only access goes by. */
  readonly realUser: Permissions;
  /** When each file was last read, by inode. No crash keeps this, as if the access time were never flushed. */
  readonly readAt: Map<number, number> = new Map();
  readonly descriptors: Descriptors = new Descriptors();
  readonly refuse: (error: CannotCheck) => never;
  /** The real paths that lead onto the disk. */
  binds: readonly Bind[] = NO_BINDS;
  /** Only the quirks among them concern the kernel. */
  readonly rules: Rules;
  /** The writes under O_SYNC that have come only as far as the drive's cache. */
  inDriveCache: CachedWrite[] | undefined;
  flushesRefused = 0;

  constructor(disk: Disk, refuse: (error: CannotCheck) => never, rules: Rules = LINUX) {
    this.rules = rules;
    this.disk = disk;
    this.user = new Permissions(disk, user.effective);
    this.realUser = new Permissions(disk, user.real);
    this.refuse = refuse;
  }
}
