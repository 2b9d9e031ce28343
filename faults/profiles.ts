/** What a filesystem promises beyond POSIX. Each guarantee only takes outcomes away. */
export const GUARANTEES = {
  'ordered-names': 'Name changes survive as a prefix of the order made, and a rename is atomic across directories.',
  'fsync-keeps-name': 'The first fsync of a new file keeps the name that it has then.',
  'fsync-keeps-renames':
    'Every fsync of a file keeps its creation, links and renames so far, and the new directories that they are in.',
  'whole-pages': 'Data tears, and short writes stop, only at 4 KiB page boundaries.',
  'no-stale-blocks': 'A block that was never written out reads as zeros, never as garbage.',
  'replace-keeps-size': 'A file that is renamed over another keeps at least a size it had from the rename on.',
  'overwrites-need-no-space': 'Overwriting, and renaming over an existing name, work on a full disk.',
  'failed-fsync-keeps-cache': 'After a failed fsync the running program still reads the new bytes.',
  'failed-fsync-reverts': 'After a failed fsync the running program reads the old bytes at once.',
  'failed-fsync-tells-all': 'The next fsync of each descriptor that was open on the file then fails too.',
} as const;

export type Guarantee = keyof typeof GUARANTEES;

/** How a system departs from Linux while it is up. A quirk can add outcomes, and can make a call fail. */
export const QUIRKS = {
  'fsync-needs-write-access': 'fsync gives EPERM on a read-only descriptor, so the usual fsync of a directory throws.',
  'append-cannot-truncate': 'ftruncate gives EPERM on a descriptor that appends.',
  'rename-keeps-directories': 'A rename over a directory gives EPERM, even over an empty one.',
  'busy-files':
    'A rename over an open file, or of a directory that holds one, gives EPERM. `eio` also tries EPERM and EBUSY on rename and unlink.',
  'no-sync-flags': 'O_SYNC, O_DSYNC and the `s` flags flush nothing.',
  'sync-flags-stop-at-drive':
    'A write under O_SYNC, O_DSYNC or an `s` flag is safe only after the next fsync, of any file.',
  'names-ignore-case': 'Names that differ only in case are one name. It keeps the spelling that made it.',
  'names-ignore-normalization': 'So are names that differ only in Unicode normalization.',
} as const;

export type Quirk = keyof typeof QUIRKS;

export const PLATFORMS = ['linux', 'darwin', 'win32'] as const;

export type Platform = (typeof PLATFORMS)[number];

/** A filesystem, as the guarantees that it gives and the quirks of its system. With neither it is `posix`. */
export interface Profile {
  readonly name: string;
  readonly guarantees: readonly Guarantee[];
  readonly quirks?: readonly Quirk[] | undefined;
  /** What the subject reads as `process.platform`. Default: `linux`. */
  readonly platform?: Platform | undefined;
  /** Where each guarantee and quirk comes from. */
  readonly sources?: Readonly<Partial<Record<Guarantee | Quirk, string>>>;
}

function profile(name: string, sources: NonNullable<Profile['sources']>, platform?: Platform): Profile {
  const guarantees = Object.keys(sources).filter((key) => key in GUARANTEES) as Guarantee[];
  const quirks = Object.keys(sources).filter((key) => key in QUIRKS) as Quirk[];
  return { name, guarantees, sources, ...(platform && { quirks, platform }) };
}

const RECORDED = 'held in every tree recorded on Linux 7.3';
const FAILED_FSYNC = 'Rebello et al., ATC 2020';

const FILE_CACHING = `Microsoft's "File Caching": flushing a file stores its metadata`;
const APFS_FAQ = "Apple's APFS FAQ, for the default volume format";

const LINUX = {
  'fsync-keeps-name': `fsync commits the transaction, or logs the entry, that made the file; ${RECORDED}`,
  'whole-pages': `writeback moves whole pages; ${RECORDED}, though recordings cannot show a drive's own tears`,
  'failed-fsync-tells-all': 'fsync(2), since Linux 4.13',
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
  ntfs: profile(
    'ntfs',
    {
      'fsync-keeps-name': FILE_CACHING,
      'fsync-keeps-renames': FILE_CACHING,
      'no-stale-blocks': 'bytes past the valid data length read as zeros',
      'fsync-needs-write-access': 'libuv calls FlushFileBuffers; nodejs/node issue 3879',
      'append-cannot-truncate': 'libuv opens such a file without FILE_WRITE_DATA',
      'rename-keeps-directories': 'libuv calls MoveFileExW; graceful-fs pull request 119',
      'busy-files': 'graceful-fs issue 104; electron-json-storage issue 125',
      'no-sync-flags': 'Node has neither constant on Windows',
      'names-ignore-case': 'libuv opens files without FILE_FLAG_POSIX_SEMANTICS',
    },
    'win32',
  ),
  apfs: profile(
    'apfs',
    {
      'sync-flags-stop-at-drive': "Apple's fsync(2) and fcntl(2); libuv's fsync is F_FULLFSYNC",
      'names-ignore-case': APFS_FAQ,
      'names-ignore-normalization': APFS_FAQ,
    },
    'darwin',
  ),
} as const;

export type ProfileName = keyof typeof PROFILES;

/** Held against real kernels. */
export const REAL_PROFILES = ['ext4', 'ext4-writeback', 'xfs', 'btrfs'] as const;

/** Taken from documentation, and never held against a real power cut. */
export const DOCUMENTED_PROFILES = ['ntfs', 'apfs'] as const;

/** A profile in the form that the engine asks. */
export type Rules = Readonly<Record<Guarantee | Quirk, boolean>>;

export function rulesOf({ guarantees, quirks = [] }: Profile): Rules {
  const held: readonly string[] = [...guarantees, ...quirks];
  return Object.fromEntries(
    Object.keys({ ...GUARANTEES, ...QUIRKS }).map((name) => [name, held.includes(name)]),
  ) as Rules;
}

/** The part of a profile that a running subject can see. */
export interface System {
  readonly rules: Rules;
  readonly platform: Platform;
}

/** Nothing for plain Linux, on which a subject runs alike whatever the guarantees are. */
export function systemOf(profile: Profile): System | undefined {
  const { quirks = [], platform = 'linux' } = profile;
  return quirks.length > 0 || platform !== 'linux' ? { rules: rulesOf(profile), platform } : undefined;
}
