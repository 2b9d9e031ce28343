import type { Mount } from './mounts.ts';

/** What `waiveDurability` waives. */
export const UNDURABLE = ['VOLATILE', 'OVERLAY', 'NETWORK', 'FUSE', 'UNKNOWN_FILESYSTEM', 'NO_BARRIERS'] as const;
export const WAIVABLE = [...UNDURABLE, 'LOW_SPACE', 'NO_LOCKS'] as const;

export interface Refusal {
  readonly code: (typeof WAIVABLE)[number] | 'READ_ONLY' | 'NOT_A_DIRECTORY' | 'PROBE_FAILED';
  readonly cause: string;
  readonly remedy: string;
}

/** Something to know of a filesystem, which does not keep it from being admitted. */
export interface Warning extends Omit<Refusal, 'code'> {
  readonly code: 'NO_JOURNAL' | 'UNKNOWN_JOURNAL';
}

export const NO_LOCKS: Refusal = {
  code: 'NO_LOCKS',
  cause: `The addon that takes kernel locks, fs-native-extensions, does not load on this system (${process.platform}-${process.arch}), so nothing would keep a second writer out of a store.`,
  remedy:
    'Install the dependencies again on this system, or use Linux or macOS on x64 or arm64, such as a Debian-based image. A store can still be read. If you ensure one writer yourself, pass locks: false in the library.',
};

export const ON_WINDOWS: Refusal = {
  code: 'UNKNOWN_FILESYSTEM',
  cause: 'This is Windows, where the store cannot write to a disk: its commits rest on flushing a directory.',
  remedy: "Use Linux, WSL 2's own filesystem, or macOS. A store can still be read here, and ':memory:' works.",
};

const ADMITTED = ['ext4', 'xfs', 'btrfs', 'apfs'];
const NETWORK = /^(nfs\d?|cifs|smb\w*|afpfs|webdav|9p|virtiofs|ceph|glusterfs|lustre|afs|gfs2|ocfs2|vboxsf)$/;
const WAIVER = 'For data that you can lose, pass --waive-durability (waiveDurability in the library).';
const MOVE = `Use a directory on ext4, XFS, btrfs or APFS. ${WAIVER}`;

function refuseType(type: string): Refusal | undefined {
  if (ADMITTED.includes(type)) return undefined;
  if (/^(tmpfs|ramfs|devtmpfs|rootfs)$/.test(type)) {
    return {
      code: 'VOLATILE',
      cause: `The filesystem is ${type}, which lives in memory and loses everything at a power cut.`,
      remedy: MOVE,
    };
  }
  if (/^(overlay|overlayfs|aufs)$/.test(type)) {
    return {
      code: 'OVERLAY',
      cause: `The filesystem is ${type}, whose flushes and file identities depend on layers that cannot be seen from here.`,
      remedy: `In a container, put the store on a volume or a bind mount. ${WAIVER}`,
    };
  }
  if (NETWORK.test(type)) {
    return {
      code: 'NETWORK',
      cause: `The filesystem is ${type}, a network or shared one, whose flushes and locks depend on another machine.`,
      remedy: MOVE,
    };
  }
  if (/^(fuse|macfuse|osxfuse)/.test(type)) {
    return {
      code: 'FUSE',
      cause: `The filesystem is ${type}, served through FUSE by a program that may ignore flushes.`,
      remedy: MOVE,
    };
  }
  return {
    code: 'UNKNOWN_FILESYSTEM',
    cause: `The filesystem is ${type}, and what that keeps in a crash is not known.`,
    remedy: MOVE,
  };
}

/** Why a mount cannot promise durability. */
export function durabilityRefusals(mount: Mount | undefined): Refusal[] {
  const ofType = process.platform === 'win32' ? ON_WINDOWS : refuseType(mount?.type ?? 'unknown');
  const option = mount?.options.find((found) => found === 'nobarrier' || found === 'barrier=0');
  const ofBarriers: Refusal | undefined = option
    ? {
        code: 'NO_BARRIERS',
        cause: `The filesystem is mounted with ${option}, so a flush does not empty the drive's cache.`,
        remedy: `Mount it again with barriers on. ${WAIVER}`,
      }
    : undefined;
  return [ofType, ofBarriers].filter((refusal) => refusal !== undefined);
}

export function readOnlyRefusal(mount: Mount | undefined): Refusal | undefined {
  if (!mount?.options.some((option) => ['ro', 'read-only', 'emergency_ro'].includes(option))) return undefined;
  return {
    code: 'READ_ONLY',
    cause: 'The filesystem is mounted read-only.',
    remedy: 'Mount it read-write, or only read the store (readOnly in the library).',
  };
}

export function sizeText(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  if (power === 0) return `${bytes} bytes`;
  return `${Number((bytes / 1024 ** power).toFixed(2))} ${'KMGT'[power - 1]}iB`;
}

export function spaceRefusal(freeBytes: number | null, minFree: number): Refusal | undefined {
  if ((freeBytes ?? 0) >= minFree) return undefined;
  const found = freeBytes === null ? 'The free space cannot be read' : `The filesystem has ${sizeText(freeBytes)} free`;
  return {
    code: 'LOW_SPACE',
    cause: `${found}, and ${sizeText(minFree)} must be.`,
    remedy: 'Free some space, or use a larger volume.',
  };
}

export function warningsOf(mount: Mount | undefined): Warning[] {
  if (mount?.journal === 'none') {
    const cause =
      'This ext4 has no journal. It keeps no order between unflushed changes, and after a power cut it needs fsck, perhaps by hand, before it is used.';
    return [{ code: 'NO_JOURNAL', cause, remedy: 'Add one with tune2fs -O has_journal, or use another volume.' }];
  }
  if (mount?.journal !== 'unknown') return [];
  const cause = 'Whether this ext4 has a journal cannot be read from here, so the profile assumes that it has none.';
  return [{ code: 'UNKNOWN_JOURNAL', cause, remedy: 'Run preflight where /proc/fs/ext4 can be read.' }];
}

/** The checker's `--fs` profile for a mount. `posix` is the one that assumes least. */
export function profileOf(mount: Mount | undefined): string {
  if (mount?.type === 'xfs' || mount?.type === 'btrfs' || mount?.type === 'apfs') return mount.type;
  if (mount?.type !== 'ext4' || mount.journal) return 'posix';
  return mount.options.some((option) => option === 'data=writeback' || option === 'noauto_da_alloc')
    ? 'ext4-writeback'
    : 'ext4';
}
