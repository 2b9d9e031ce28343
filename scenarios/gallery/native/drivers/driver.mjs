// Makes a scenario of a C library: a small driver is compiled against it, and answers requests line by line.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, renameSync, statSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

function compile(library, program) {
  const source = here(`${library}.c`);
  if (existsSync(program) && statSync(program).mtimeMs >= statSync(source).mtimeMs) return;
  mkdirSync(here('built'), { recursive: true });
  // Several workers may be at it.
  execFileSync('cc', ['-g', source, '-o', `${program}.${process.pid}`, `-l${library}`]);
  renameSync(`${program}.${process.pid}`, program);
}

/** Each operation is `KEY SIZE`. */
export function driven(library, operations, variant = '') {
  const program = here(`built/${library}`);

  async function open({ dir }) {
    const child = spawn(program, [variant], { cwd: dir, stdio: ['pipe', 'pipe', 'ignore'] });
    const ended = once(child, 'close');
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    child.stdin.on('error', () => {});
    async function reply() {
      const { value } = await lines.next();
      if (value?.startsWith('ok')) return value.split(' ').slice(1);
      throw new Error(value?.slice('error '.length) ?? `${library} ended by ${(await ended)[1]}`);
    }
    await reply();
    return { child, ended, reply };
  }

  function ask({ child, reply }, request) {
    child.stdin.write(`${request}\n`);
    return reply();
  }

  async function close({ child, ended }) {
    child.stdin.end();
    await ended;
  }

  return {
    native: true,
    async setup(environment) {
      compile(library, program);
      await close(await open(environment));
    },
    open,
    operations,
    apply: (store, operation) => ask(store, `put ${operation}`),
    read: async (store) => (await ask(store, 'list')).sort(),
    close,
  };
}
