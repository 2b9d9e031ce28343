import type { CannotCheck } from '../cannot-check.ts';
import type { Disk } from '../disk/disk.ts';
import { Descriptors } from './descriptors.ts';
import { Permissions } from './permissions.ts';

/** What the system calls of one boot share. Each call is a function of it, and follows the rules of Linux on ext4. */
export class Kernel {
  readonly disk: Disk;
  readonly user: Permissions;
  readonly descriptors: Descriptors = new Descriptors();
  readonly refuse: (error: CannotCheck) => never;

  constructor(disk: Disk, refuse: (error: CannotCheck) => never) {
    this.disk = disk;
    this.user = new Permissions(disk, process.geteuid?.() ?? 0);
    this.refuse = refuse;
  }
}
