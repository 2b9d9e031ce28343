import { codeOf, type Files, type Litmus } from './files.ts';

/** The outcome is that `call` gives EPERM or EBUSY. */
function isRefused(call: (files: Files) => void, faults: Litmus['faults'] = ['kill']): Litmus {
  return {
    given: { f: 'old', g: 'new', 'd/f': '' },
    faults,
    run(files) {
      files.write('begun', '');
      if (codeOf(() => call(files), ['EPERM', 'EBUSY'])) files.write('refused', '');
    },
    shows: (files) => files.has('refused'),
    allowedOn: ['ntfs'],
  };
}

function areOneName(name: string, other: string, allowedOn: readonly string[]): Litmus {
  return { faults: ['kill'], run: (files) => files.write(name, ''), shows: (files) => files.has(other), allowedOn };
}

/** How systems differ while they are up. */
export const WHILE_UP: Readonly<Record<string, Litmus>> = {
  'directory-fsync-throws': isRefused((files) => files.using('.', 'r', files.fs.fsyncSync)),
  'truncate-while-appending': isRefused((files) => files.using('f', 'a', files.fs.ftruncateSync)),
  'rename-over-directory': isRefused((files) => {
    files.fs.mkdirSync(files.path('empty'));
    files.rename('d', 'empty');
  }),
  'rename-over-open-file': isRefused((files) => files.using('f', 'r', () => files.rename('g', 'f'))),
  'rename-above-open-file': isRefused((files) => files.using('d/f', 'r', () => files.rename('d', 'e'))),
  'busy-unlink': isRefused((files) => files.fs.unlinkSync(files.path('f')), ['eio:call=unlink', 'kill']),
  'other-case': areOneName('file', 'FILE', ['ntfs', 'apfs']),
  'other-normalization': areOneName('\u00e9', 'e\u0301', ['apfs']),
};
