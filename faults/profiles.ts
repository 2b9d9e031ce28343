/** What a filesystem promises beyond POSIX. Each guarantee only takes outcomes away. */
export const GUARANTEES = {
  'ordered-names': 'Name changes survive as a prefix of the order made, and a rename is atomic across directories.',
  'fsync-keeps-name': 'The first fsync of a new file keeps the name that it has then.',
  'whole-pages': 'Data tears, and short writes stop, only at 4 KiB page boundaries.',
  'no-stale-blocks': 'A block that was never written out reads as zeros, never as garbage.',
  'replace-keeps-size': 'A file that is renamed over another keeps at least a size it had from the rename on.',
  'overwrites-need-no-space': 'Overwriting, and renaming over an existing name, work on a full disk.',
  'failed-fsync-keeps-cache': 'After a failed fsync the running program still reads the new bytes.',
  'failed-fsync-reverts': 'After a failed fsync the running program reads the old bytes at once.',
} as const;

export type Guarantee = keyof typeof GUARANTEES;

/** A filesystem, as the guarantees that it gives. With none it is `posix`. */
export interface Profile {
  readonly name: string;
  readonly guarantees: readonly Guarantee[];
  /** Where each guarantee comes from. */
  readonly sources?: Readonly<Partial<Record<Guarantee, string>>>;
}

function profile(name: string, sources: NonNullable<Profile['sources']>): Profile {
  return { name, guarantees: Object.keys(sources) as Guarantee[], sources };
}

const RECORDED = 'held in every tree recorded on Linux 7.3';
const FAILED_FSYNC = 'Rebello et al., ATC 2020';

const LINUX = {
  'fsync-keeps-name': `fsync commits the transaction, or logs the entry, that made the file; ${RECORDED}`,
  'whole-pages': `writeback moves whole pages; ${RECORDED}, though recordings cannot show a drive's own tears`,
};

const JOURNALLED = {
  ...LINUX,
  'ordered-names': `one metadata journal, replayed in order; ${RECORDED}`,
  'overwrites-need-no-space': 'blocks and directory entries are updated in place',
  'failed-fsync-keeps-cache': FAILED_FSYNC,
};

export const PROFILES = {
  posix: profile('posix', {}),
  ext4: profile('ext4', {
    ...JOURNALLED,
    'no-stale-blocks': `data=ordered, ext4(5); ${RECORDED}`,
    'replace-keeps-size': `auto_da_alloc, ext4(5); ${RECORDED}`,
  }),
  'ext4-writeback': profile('ext4-writeback', JOURNALLED),
  xfs: profile('xfs', {
    ...JOURNALLED,
    'no-stale-blocks': `new extents stay unwritten until their data lands; ${RECORDED}`,
  }),
  btrfs: profile('btrfs', {
    ...LINUX,
    'no-stale-blocks': `copy-on-write: an extent is linked after its data lands; ${RECORDED}`,
    'failed-fsync-reverts': FAILED_FSYNC,
  }),
} as const;

export type ProfileName = keyof typeof PROFILES;

export const REAL_PROFILES = ['ext4', 'ext4-writeback', 'xfs', 'btrfs'] as const;

/** A profile in the form that the engine asks. */
export type Rules = Readonly<Record<Guarantee, boolean>>;

export function rulesOf({ guarantees }: Profile): Rules {
  return Object.fromEntries(
    Object.keys(GUARANTEES).map((name) => [name, guarantees.includes(name as Guarantee)]),
  ) as Rules;
}
