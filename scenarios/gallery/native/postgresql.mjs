// PostgreSQL flushes its write-ahead log before a commit returns. Needs Debian's postgresql, or POSTGRES_BIN.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createInterface } from 'node:readline';

export const expected = [{ faults: ['power', 'kill'], budget: 60, verdict: 'pass' }];

const DEBIAN = '/usr/lib/postgresql';
const bin = process.env.POSTGRES_BIN ?? `${DEBIAN}/${Math.max(...readdirSync(DEBIAN))}/bin`;

// It will not run as root. In a user namespace root's files are those of any user that we name.
const asUser = process.getuid() === 0 ? ['unshare', '--map-user=nobody', '--map-group=nogroup'] : [];
const command = (name, ...words) => [...asUser, `${bin}/${name}`, ...words];

// After a crash it would flush its thousand files one by one, which is most of what a recovery costs under strace.
const SETTINGS = ['recovery_init_sync_method=syncfs', 'shared_buffers=1MB', 'max_connections=4', 'jit=off'];

/** One backend with no server around it. It takes a statement a line, and prompts when that has committed. */
async function open({ dir }) {
  const flags = SETTINGS.flatMap((setting) => ['-c', setting]);
  const [program, ...words] = command('postgres', '--single', '-D', `${dir}/data`, ...flags, 'template1');
  const backend = spawn(program, words);
  const ended = once(backend, 'close');
  const output = backend.stdout.setEncoding('utf8')[Symbol.asyncIterator]();
  let complaint;
  createInterface(backend.stderr).on(
    'line',
    (line) => (complaint = /(ERROR|FATAL|PANIC): .*/.exec(line)?.[0] ?? complaint),
  );
  backend.stdin.on('error', () => {});

  async function reply() {
    let text = '';
    while (!text.endsWith('backend> ')) {
      const { value, done } = await output.next();
      if (done) throw await ended.then(() => new Error(complaint ?? 'The backend has gone.'));
      text += value;
    }
    return [...text.matchAll(/ = "(.*?)"/g)].map(([, value]) => value);
  }

  await reply();
  return { backend, ended, reply, output };
}

/** A statement that fails prints no row. */
async function ask({ backend, reply }, statement) {
  backend.stdin.write(`${statement}\n`);
  const [value] = await reply();
  if (value === undefined) throw new Error(`${statement} failed`);
  return value;
}

async function close({ backend, ended, output }) {
  backend.stdin.end();
  while (!(await output.next()).done);
  await ended;
}

export default {
  native: true,
  // Its pid, and a System V segment that is named there, would be the last boot's, which a real reboot ends.
  scratch: ['postmaster.pid'],
  async setup(environment) {
    const [program, ...words] = command(
      'initdb',
      '--no-sync',
      '--no-locale',
      '--wal-segsize=1',
      `${environment.dir}/data`,
    );
    execFileSync(program, words, { stdio: 'ignore' });
    const database = await open(environment);
    await ask(database, 'create table notes (id integer); select 1');
    await close(database);
  },
  open,
  operations: [1, 2],
  apply: (database, id) => ask(database, `insert into notes values (${id}) returning id`),
  read: (database) => ask(database, 'select array(select id from notes order by id)::text'),
  close,
};
