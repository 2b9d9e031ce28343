import type * as nodeFs from 'node:fs';
import type { Scenario } from '../../index.ts';

type Fs = Pick<typeof nodeFs, 'writeFileSync' | 'existsSync'>;

// Made on first use, since each recovery evaluates this module anew.
let content: Buffer | undefined;

export function writeFlushedFiles(fs: Fs, dir: string): void {
  content ??= Buffer.alloc(4096, 'x');
  for (let file = 0; file < 20; file++) fs.writeFileSync(`${dir}/file-${file}`, content);
}

export function namesPresent(fs: Fs, dir: string, names: number): number {
  let present = 0;
  for (let name = 0; name < names; name++) if (fs.existsSync(`${dir}/name-${name}`)) present += 2 ** name;
  return present;
}

/** 20 flushed files of 4 KiB, and unflushed names whose existence recovery tests: two to their number of states. */
export function scattered(names: number): Scenario<{ dir: string; fs: Fs }, number, number> {
  return {
    setup: ({ dir, fs }) => writeFlushedFiles(fs, dir),
    open: (environment) => environment,
    operations: [0],
    apply({ dir, fs }) {
      for (let name = 0; name < names; name++) fs.writeFileSync(`${dir}/name-${name}`, '');
    },
    read: ({ dir, fs }) => namesPresent(fs, dir, names),
    promise: () => true,
    faults: ['power'],
    depth: 1,
  };
}

export default scattered(15);
