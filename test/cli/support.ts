import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';

export const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

const folders: string[] = [];
afterAll(() => folders.forEach((dir) => rmSync(dir, { recursive: true, force: true })));

/** A scratch folder with these files, and the built command to run in it. */
export function project(files: Record<string, string> = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'powercut-cli-'));
  folders.push(dir);
  const write = (name: string, text: string) => {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  };
  for (const [name, text] of Object.entries(files)) write(name, text);

  const launch = (program: string, args: string[], env = {}) => {
    const child = spawn(program, args, {
      cwd: dir,
      env: { ...process.env, ...env },
      timeout: 100_000,
      killSignal: 'SIGKILL',
    });
    const output = { out: '', err: '' };
    child.stdout.setEncoding('utf8').on('data', (text) => (output.out += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (output.err += text));
    const ended = new Promise<{ status: number | null; out: string; err: string }>((resolve) =>
      child.on('close', (status) => resolve({ status, ...output })),
    );
    return { child, output, ended };
  };
  const start = (...args: string[]) => launch(process.execPath, [MAIN, ...args]);
  return {
    dir,
    write,
    launch,
    start,
    run: (...args: string[]) => start(...args).ended,
    read: (name: string) => readFileSync(join(dir, name), 'utf8'),
  };
}

export function jsonLines(out: string) {
  return out
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

const FLUSH_DIRECTORY = 'const fd = fs.openSync(dir); fs.fsyncSync(fd); fs.closeSync(fd);';

/** A scenario that replaces a file. `extra` adds or overrides fields, and `inside` runs in `apply`. */
export function replacing({ flushData = true, flushName = true, extra = '', inside = '', file = 's.json' } = {}) {
  return `import fs from 'node:fs';
const at = (dir) => dir + '/' + ${JSON.stringify(file)};
export default {
  faults: ['power'],
  setup: ({ dir }) => fs.writeFileSync(at(dir), '"light"'),
  open: ({ dir }) => dir,
  operations: ['dark'],
  apply(dir, theme) {
    fs.writeFileSync(at(dir) + '.tmp', JSON.stringify(theme), { flush: ${flushData} });
    fs.renameSync(at(dir) + '.tmp', at(dir));
    ${flushName ? FLUSH_DIRECTORY : ''} ${inside}
  },
  read: (dir) => JSON.parse(fs.readFileSync(at(dir), 'utf8')),
  ${extra}
};
`;
}

export const GOOD = replacing();
export const LOSING = replacing({ flushName: false });
