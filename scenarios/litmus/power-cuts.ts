import { EVERYWHERE, type Files, type Litmus } from './files.ts';

const SECTOR = 512;

function replace(files: Files, flush: boolean): void {
  files.write('tmp', 'new', { flush });
  files.rename('tmp', 'f');
  files.fsync('.');
}

/** Overwrites two sectors, and asks whether the bytes at `a` and `b` can be of different versions. */
function tearBetween(a: number, b: number, allowedOn: readonly string[]): Litmus {
  return {
    given: { f: '0'.repeat(2 * SECTOR) },
    run: (files) => files.overwrite('f', '1'.repeat(2 * SECTOR)),
    shows: (files) => files.text('f')[a] !== files.text('f')[b],
    allowedOn,
  };
}

function newFileHolds(isOdd: (text: string) => boolean, allowedOn: readonly string[]): Litmus {
  return {
    run: (files) => files.write('f', 'aaaa'),
    shows: (files) => files.has('f') && isOdd(files.text('f')),
    allowedOn,
  };
}

function move(to: string, shows: Litmus['shows'], allowedOn: readonly string[]): Litmus {
  return { given: { 'a/f': 'old', 'b/other': '' }, run: (files) => files.rename('a/f', to), shows, allowedOn };
}

/** What a power cut can do to names and to bytes that were not flushed. */
export const POWER_CUTS: Readonly<Record<string, Litmus>> = {
  'names-out-of-order': {
    run(files) {
      files.write('first', '');
      files.write('second', '');
    },
    shows: (files) => files.has('second') && !files.has('first'),
    allowedOn: ['posix', 'btrfs', 'ntfs', 'apfs'],
  },
  'rename-half-done': move('a/g', (files) => files.has('a/f') === files.has('a/g'), []),
  'move-keeps-both': move('b/f', (files) => files.has('a/f') && files.has('b/f'), ['posix', 'btrfs', 'ntfs', 'apfs']),
  'move-keeps-neither': move('b/f', (files) => !files.has('a/f') && !files.has('b/f'), []),
  'stray-zeros': newFileHolds((text) => text.includes('\0'), EVERYWHERE),
  'stale-bytes': newFileHolds(
    (text) => text.replaceAll('a', '').replaceAll('\0', '') !== '',
    ['posix', 'ext4-writeback', 'apfs'],
  ),
  'append-stops-in-page': newFileHolds((text) => text.length % 4 !== 0, ['posix', 'ntfs', 'apfs']),
  'old-size-new-bytes': {
    given: { f: 'old' },
    run: (files) => files.overwrite('f', 'NEWER'),
    shows: (files) => files.text('f') === 'NEW',
    allowedOn: EVERYWHERE,
  },
  'page-torn': tearBetween(0, SECTOR, ['posix', 'ntfs', 'apfs']),
  'sector-torn': tearBetween(0, SECTOR - 1, []),
  'empty-after-directory-fsync': {
    given: { f: 'old' },
    run: (files) => replace(files, false),
    shows: (files) => files.text('f') === '',
    afterwards: true,
    allowedOn: ['posix', 'ext4-writeback', 'xfs', 'btrfs', 'ntfs', 'apfs'],
  },
  'safe-replace-torn': {
    given: { f: 'old' },
    run: (files) => replace(files, true),
    shows: (files) => !['old', 'new'].includes(files.text('f')),
    allowedOn: [],
  },
  'safe-replace-lost': {
    given: { f: 'old' },
    run: (files) => replace(files, true),
    shows: (files) => files.text('f') !== 'new',
    afterwards: true,
    allowedOn: [],
  },
};
