// Redis with appendfsync always flushes its append-only file before it answers. Needs redis-server.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';

export const expected = [
  { faults: ['kill'], verdict: 'pass' },
  { faults: ['power'], verdict: 'fail', only: ['unrecoverable'] },
];

async function open({ dir }) {
  const socket = `${dir}/redis.sock`;
  const settings = { dir, port: '0', unixsocket: socket, save: '', appendonly: 'yes', appendfsync: 'always' };
  const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
  const server = spawn('redis-server', flags, { stdio: ['ignore', 'pipe', 'ignore'] });
  const ended = once(server, 'close');
  let log = '';
  await new Promise((resolve, reject) => {
    server.stdout.on('data', (text) => /ready to accept/i.test((log += text)) && resolve());
    ended.then(() => reject(new Error(log.trim().split(' # ').at(-1))), reject);
  });
  const connection = connect(socket).on('error', () => {});
  const lines = createInterface(connection)
    .on('error', () => {})
    [Symbol.asyncIterator]();

  async function reply() {
    const { value = '-The server has gone.' } = await lines.next();
    if (value[0] === '-') throw new Error(value.slice(1));
    return value[0] === '$' && value !== '$-1' ? (await lines.next()).value : value;
  }

  return { server, ended, ask: (command) => (connection.write(`${command}\r\n`), reply()) };
}

// With every write flushed a clean shutdown adds nothing, and it takes a tenth of a second.
async function close({ server, ended }) {
  server.kill('SIGKILL');
  await ended;
}

export default {
  native: true,
  async setup(environment) {
    const redis = await open(environment);
    await redis.ask('SET notes start');
    await close(redis);
  },
  open,
  operations: [',one', ',two'],
  apply: (redis, text) => redis.ask(`APPEND notes ${text}`),
  read: (redis) => redis.ask('GET notes'),
  close,
};
