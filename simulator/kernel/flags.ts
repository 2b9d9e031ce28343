// The flags of open, in the host's numbers. Linux has them all, and the kernel follows Linux on any host.
import { constants } from 'node:fs';

const host: Partial<typeof constants> = constants;
const isLinux = process.platform === 'linux';

export const { O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY } = constants;

/** Node has none of these on Windows. The first two are libuv's numbers there, and the others are bits that it ignores. */
export const PORTABLE_FLAGS = {
  O_SYNC: host.O_SYNC ?? 0x0800_0000,
  O_DSYNC: host.O_DSYNC ?? 0x0400_0000,
  O_DIRECTORY: host.O_DIRECTORY ?? 0x0010_0000,
  O_NOFOLLOW: host.O_NOFOLLOW ?? 0x0020_0000,
} as const;

export const { O_SYNC, O_DSYNC, O_DIRECTORY, O_NOFOLLOW } = PORTABLE_FLAGS;

// Node does not name these two, and on macOS their numbers mean O_SYMLINK and O_DSYNC.
export const O_PATH: number = isLinux ? 0o10000000 : 0;
export const O_TMPFILE: number = isLinux ? 0o20000000 : 0;

/** Only on macOS: opens a symbolic link itself. */
export const O_SYMLINK: number = host.O_SYMLINK ?? 0;
