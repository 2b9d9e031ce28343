import { constants } from 'node:fs';
import { EVERYWHERE, PAGE, type Files, type Litmus } from './files.ts';

// On Windows O_SYNC and O_DSYNC are there only inside a boot.
const { O_APPEND, O_CREAT, O_WRONLY } = constants;

function appendIsLost(run: Litmus['run'], allowedOn: readonly string[]): Litmus {
  return { given: { f: 'old' }, run, shows: (files) => files.text('f') !== 'oldnew', afterwards: true, allowedOn };
}

function append(files: Files, flags = 0, flush?: (fd: number) => void): void {
  files.using('f', O_WRONLY | O_APPEND | O_CREAT | flags, (fd) => {
    files.fs.writeSync(fd, 'new');
    flush?.(fd);
  });
}

function nameIsLost(run: Litmus['run'], allowedOn: readonly string[]): Litmus {
  return { run, shows: (files) => !files.has('f'), afterwards: true, allowedOn };
}

/** What each way of flushing keeps. */
export const FLUSHES: Readonly<Record<string, Litmus>> = {
  'no-flush': appendIsLost((files) => append(files), EVERYWHERE),
  'no-flush-kill': { ...appendIsLost((files) => append(files), []), faults: ['kill'] },
  fsync: appendIsLost((files) => append(files, 0, files.fs.fsyncSync), []),
  fdatasync: appendIsLost((files) => append(files, 0, files.fs.fdatasyncSync), []),
  'flush-option': appendIsLost((files) => files.write('f', 'new', { flag: 'a', flush: true }), []),
  'o-sync': appendIsLost((files) => append(files, constants.O_SYNC), ['ntfs', 'apfs']),
  'o-dsync': appendIsLost((files) => append(files, constants.O_DSYNC), ['ntfs', 'apfs']),
  'o-sync-then-fsync': appendIsLost(
    (files) => {
      append(files, constants.O_SYNC);
      files.write('other', '', { flush: true });
    },
    ['ntfs'],
  ),
  'directory-fsync-only': appendIsLost((files) => {
    append(files);
    files.fsync('.');
  }, EVERYWHERE),
  'fdatasync-new-name': nameIsLost((files) => append(files, 0, files.fs.fdatasyncSync), ['posix', 'apfs']),
  'o-sync-new-name': nameIsLost((files) => append(files, constants.O_SYNC), ['posix', 'ntfs', 'apfs']),
  'fsync-after-rename': {
    given: { tmp: 'new', f: 'old' },
    run(files) {
      files.rename('tmp', 'f');
      files.fsync('f');
    },
    shows: (files) => files.text('f') === 'old',
    afterwards: true,
    allowedOn: EVERYWHERE.filter((name) => name !== 'ntfs'),
  },
  'o-sync-other-page': {
    given: { f: '0'.repeat(2 * PAGE) },
    run(files) {
      files.overwrite('f', '1', PAGE);
      files.using('f', O_WRONLY | constants.O_SYNC, (fd) => files.fs.writeSync(fd, '1'));
    },
    shows: (files) => files.text('f')[PAGE] === '0',
    afterwards: true,
    allowedOn: EVERYWHERE,
  },
};
