import { codeOf, EVERYWHERE, type Files, type Litmus } from './files.ts';

const FAILED_FSYNC = 'eio:call=fsync:path=f';

/** Overwrites `f` and flushes it, with `onFailure` for when that throws. `log` is for what the program saw. */
function overwriting(onFailure: (files: Files) => void): Pick<Litmus, 'given' | 'run' | 'afterwards'> {
  return {
    given: { f: 'old', log: '' },
    run(files) {
      try {
        files.overwrite('f', 'new');
        files.fsync('f');
      } catch {
        onFailure(files);
      }
    },
    afterwards: true,
  };
}

function readsBack(text: string, allowedOn: readonly string[]): Litmus {
  return {
    ...overwriting((files) => files.write('log', files.text('f'))),
    faults: [FAILED_FSYNC],
    shows: (files) => files.text('log') === text,
    allowedOn,
  };
}

const isOld = (files: Files): boolean => files.text('f') === 'old';

/** What a failed fsync and a full disk can do. */
export const ERRORS: Readonly<Record<string, Litmus>> = {
  'failed-fsync-reads-new': readsBack('new', ['posix', 'ext4', 'ext4-writeback', 'xfs', 'ntfs', 'apfs']),
  'failed-fsync-reads-old': readsBack('old', ['posix', 'btrfs', 'ntfs', 'apfs']),
  'failed-fsync-evicted': { ...overwriting(() => {}), faults: [FAILED_FSYNC], shows: isOld, allowedOn: EVERYWHERE },
  'failed-fsync-retried': {
    ...overwriting((files) => files.fsync('f')),
    faults: [FAILED_FSYNC, 'power'],
    shows: isOld,
    allowedOn: EVERYWHERE,
  },
  'failed-fsync-unheard': {
    given: { f: 'old', log: '' },
    run: (files) =>
      files.using('f', 'r+', (fd) => {
        files.fs.writeSync(fd, 'new');
        const hasFailed = codeOf(() => files.fsync('f'), ['EIO']);
        if (hasFailed && !codeOf(() => files.fs.fsyncSync(fd), ['EIO'])) files.write('log', 'unheard');
      }),
    faults: [FAILED_FSYNC],
    shows: (files) => files.text('log') === 'unheard',
    allowedOn: ['posix', 'ntfs', 'apfs'],
  },
  'failed-fsync-rewritten': {
    ...overwriting((files) => files.write('f', 'new', { flag: 'r+', flush: true })),
    faults: [FAILED_FSYNC, 'power'],
    shows: isOld,
    allowedOn: [],
  },
  'full-disk-overwrite': {
    ...overwriting(() => {}),
    faults: ['enospc'],
    shows: isOld,
    allowedOn: ['posix', 'btrfs', 'ntfs', 'apfs'],
  },
  'short-write-in-page': {
    given: { f: '' },
    faults: ['enospc'],
    run: (files) => files.overwrite('f', 'aaaa'),
    shows: (files) => files.text('f').length % 4 !== 0,
    allowedOn: ['posix', 'ntfs', 'apfs'],
  },
};
