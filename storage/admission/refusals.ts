import type { Mount } from './mounts.ts';

export interface Refusal {
  readonly code:
    | 'VOLATILE'
    | 'OVERLAY'
    | 'NETWORK'
    | 'FUSE'
    | 'UNKNOWN_FILESYSTEM'
    | 'NO_BARRIERS'
    | 'READ_ONLY'
    | 'NOT_A_DIRECTORY'
    | 'PROBE_FAILED';
  readonly cause: string;
  readonly remedy: string;
}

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

/** Why a mount cannot promise durability. These are the refusals that can be waived. */
export function durabilityRefusals(mount: Mount | undefined): Refusal[] {
  const ofType = refuseType(mount?.type ?? 'unknown');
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

/** The checker's `--fs` profile for a mount. `posix` is the one that assumes least. */
export function profileOf(mount: Mount | undefined): string {
  if (mount?.type === 'xfs' || mount?.type === 'btrfs') return mount.type;
  if (mount?.type !== 'ext4') return 'posix';
  return mount.options.some((option) => option === 'data=writeback' || option === 'noauto_da_alloc')
    ? 'ext4-writeback'
    : 'ext4';
}
