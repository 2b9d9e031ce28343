import { EVERYWHERE, PAGE, type Files, type Litmus } from './files.ts';

const [OLD, NEW] = ['a'.repeat(2500), 'b'.repeat(2500)];

function viaRename(files: Files): void {
  files.write('tmp', NEW);
  files.rename('tmp', 'f');
}

/** The litmus tests of Bornholt et al., "Specifying and Checking File System Crash-Consistency Models", ASPLOS 2016. */
export const FERRITE: Readonly<Record<string, Litmus>> = {
  'prefix-append': {
    given: { f: OLD },
    run: (files) => files.write('f', NEW, { flag: 'a' }),
    shows: (files) => !(OLD + NEW).startsWith(files.text('f')),
    allowedOn: EVERYWHERE,
  },
  'replace-via-rename': {
    given: { f: OLD },
    run: viaRename,
    shows: (files) => ![OLD, NEW].includes(files.text('f')),
    allowedOn: EVERYWHERE,
  },
  'replace-leaves-empty': {
    given: { f: OLD },
    run: viaRename,
    shows: (files) => files.text('f') === '',
    allowedOn: ['posix', 'ext4-writeback', 'xfs', 'btrfs', 'ntfs', 'apfs'],
  },
  'create-via-rename': {
    run: viaRename,
    shows: (files) => files.has('f') && files.text('f') === '',
    allowedOn: EVERYWHERE,
  },
  'overwrites-in-one-file': {
    given: { f: '0'.repeat(2 * PAGE) },
    run(files) {
      files.overwrite('f', '1', PAGE);
      files.overwrite('f', '1', 0);
    },
    shows: (files) => files.text('f')[0] === '1' && files.text('f')[PAGE] === '0',
    allowedOn: EVERYWHERE,
  },
  'overwrites-in-two-files': {
    given: { f: '0', g: '0' },
    run(files) {
      files.overwrite('f', '1');
      files.overwrite('g', '1');
    },
    shows: (files) => files.text('f') === '0' && files.text('g') === '1',
    allowedOn: EVERYWHERE,
  },
  'implied-directory-fsync': {
    run: (files) => files.write('f', 'new', { flush: true }),
    shows: (files) => !files.has('f'),
    afterwards: true,
    allowedOn: ['posix', 'apfs'],
  },
};
