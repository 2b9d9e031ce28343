import type { REAL_PROFILES } from '../../faults/profiles.ts';
import type { Tool } from './tools.ts';

export type RealFilesystem = (typeof REAL_PROFILES)[number];

export interface Recipe {
  readonly type: string;
  readonly mkfs: readonly [Tool, ...string[]];
  readonly options: readonly string[];
  /** Commits the journal and writes no data, where the fsync of an unrelated file does not. It is given the mount. */
  readonly commit?: (mount: string) => [Tool, ...string[]];
}

// Otherwise a thread would zero the inode tables in the background, after every mount.
const MKFS_EXT4 = ['mkfs.ext4', '-q', '-b', '4096', '-E', 'lazy_itable_init=0'] as const;

export const RECIPES: Readonly<Record<RealFilesystem, Recipe>> = {
  ext4: { type: 'ext4', mkfs: MKFS_EXT4, options: [] },
  'ext4-writeback': { type: 'ext4', mkfs: MKFS_EXT4, options: ['data=writeback', 'noauto_da_alloc'] },
  xfs: { type: 'xfs', mkfs: ['mkfs.xfs', '-q'], options: [] },
  btrfs: {
    type: 'btrfs',
    mkfs: ['mkfs.btrfs', '-q'],
    options: [],
    // Setting the label commits the transaction, as the 30-second timer does.
    commit: (mount) => ['btrfs', 'filesystem', 'label', mount, 'powercut'],
  },
};

/** Holds the images. A reflink of a file on XFS shuts out writers, so it is an atomic picture of a disk. */
export const HOST: Recipe = { type: 'xfs', mkfs: ['mkfs.xfs', '-q', '-m', 'reflink=1'], options: ['discard'] };
