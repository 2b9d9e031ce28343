import fs from 'node:fs';
import { Readable } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { storeCommand } from '../../cli/store/command.ts';
import { capture, currentPath, edge, node, scratch, tx, uuid } from './support.ts';

async function shell() {
  const dir = scratch();
  const run = (name: string, ...rest: string[]) =>
    capture(storeCommand, name, `${dir}/s`, ...rest, '--waive-durability');
  const commit = (content: string | Buffer | object, ...rest: string[]) => {
    fs.writeFileSync(
      `${dir}/in.json`,
      typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
    );
    return run('commit', `${dir}/in.json`, ...rest);
  };
  const json = async (name: string, ...rest: string[]) => JSON.parse((await run(name, ...rest)).stdout);
  await run('init');
  return { dir, run, commit, json };
}

const withValue = (json: string) =>
  `{"id":"t","mutations":[{"op":"createNode","id":"${uuid(1)}","properties":{"v":${json}}}]}`;

test('each command does its job', async () => {
  const { dir, run, commit, json } = await shell();
  expect(JSON.parse((await commit(tx('a', node(1)))).stdout)).toMatchObject({ id: 'a', sequence: 1, path: 'delta' });
  expect(await json('checkpoint', 'v1')).toEqual({ name: 'v1', generation: 2, sequence: 1 });
  const stdin = vi
    .spyOn(process, 'stdin', 'get')
    .mockReturnValue(Readable.from([Buffer.from(JSON.stringify(tx('b', node(2))))]) as never);
  onTestFinished(() => stdin.mockRestore());
  expect(await json('commit', '-')).toMatchObject({ sequence: 2 });
  expect([await json('init'), await json('compact'), await json('gc')]).toEqual([
    { generation: 4, sequence: 2 },
    { generation: 5, folded: 2 },
    { removed: 0 },
  ]);
  expect([(await json('dump')).nodes.length, (await json('dump', 'v1')).nodes.length]).toEqual([2, 1]);
  expect([await json('checkpoint', 'v1', '--drop'), await json('checkpoint')]).toEqual([{ dropped: 'v1' }, []]);
  expect(JSON.parse((await commit(tx('c'), '--bulk')).stdout).path).toBe('parquet');
  expect(await json('verify')).toMatchObject({ nodes: 2, runs: 0 });
  fs.truncateSync(`${currentPath(`${dir}/s`)}/nodes.parquet`, 10);
  for (const name of ['verify', 'dump', 'init', 'gc']) {
    expect(await run(name)).toEqual({
      status: 1,
      stdout: '',
      stderr: expect.stringMatching(/^LENGTH_MISMATCH: gen-\d+\/nodes.parquet/),
    });
  }
});

test('a dump commits into another store, once, and dumps the same', async () => {
  const [from, to] = [await shell(), await shell()];
  const properties = { n: { $int64: '-9223372036854775808' }, m: { $map: { $x: { $float64: '-0' } } } };
  const participant = { op: 'setParticipant', name: 'p', bytes: { $bytes: 'AAEC' } };
  await from.commit({ id: 't', mutations: [node(2, properties), node(3), edge(1, 2, 3), participant] });
  const dump = await from.run('dump');
  expect(await to.commit(dump.stdout)).toEqual({ ...(await to.commit(dump.stdout)), status: 0 });
  expect(await to.run('dump')).toEqual(dump);
});

test('a dump that cannot be written stops, and leaves the report to the owner of the stream', async () => {
  const { dir } = await shell();
  const write = vi.spyOn(process.stdout, 'write').mockImplementation(() => {
    process.nextTick(() => process.stdout.emit('error', Object.assign(new Error('full'), { code: 'ENOSPC' })));
    return false;
  });
  await expect(storeCommand(['dump', `${dir}/s`]).finally(() => write.mockRestore())).resolves.toBe(2);
});

test('only init creates a store', async () => {
  const dir = `${scratch()}/none`;
  for (const name of ['dump', 'verify', 'compact', 'gc', 'checkpoint'])
    expect((await capture(storeCommand, name, dir)).stderr).toMatch(/^NOT_A_STORE/);
  expect(fs.existsSync(dir)).toBe(false);
});

test('a file with a BOM and CRLF is the same transaction', async () => {
  const { commit } = await shell();
  const clean = JSON.stringify(tx('t', node(1, { name: 'é' })), null, 2);
  expect(await commit(`\ufeff${clean.replaceAll('\n', '\r\n')}`)).toEqual({ ...(await commit(clean)), status: 0 });
});

test('the usual spellings of one instant are one timestamp', async () => {
  const { commit } = await shell();
  for (const time of ['2024-01-31T12:00:00Z', '2024-01-31 13:00:00.000000+01:00', '2024-01-31T06:30:00-0530']) {
    expect((await commit(withValue(`{"$timestamp": "${time}"}`))).stdout).toContain('"sequence":1');
  }
});

test.each<[string | Buffer, RegExp]>([
  ['', /in.json is empty/],
  ['{\n"id": "secret",\n}', /not JSON: line 3/],
  ['{"id": secret}', /not JSON/],
  [Buffer.from('\ufeff{}', 'utf16le'), /not UTF-8/],
  [Buffer.from(withValue('"é"'), 'latin1'), /not UTF-8/],
  ['[]', /a transaction is an object/],
  ['{"mutations": []}', /the id of a transaction/],
  [withValue('1e999'), /^INVALID_VALUE: mutations\[0\]: .*too large/],
  [withValue('{"$int64": 9007199254740993}'), /\$int64 takes a string/],
  [withValue('{"$int64": "9223372036854775808"}'), /must lie between/],
  [withValue('{"$bytes": "secret!"}'), /base64/],
  [withValue('{"$uuid": "secret"}'), /a UUID is/],
  [withValue('{"$timestamp": "2024-02-30T00:00:00Z"}'), /\$timestamp takes/],
  [withValue('{"$timestamp": "2024-01-01T00:00:00"}'), /with its zone/],
  [withValue('{"$timestamp": "2024-01-01T00:00:00.0001Z"}'), /to the millisecond/],
  [withValue('{"$secret": 1}'), /unknown tag/],
  [withValue('['.repeat(100_000) + ']'.repeat(100_000)), /^LIMIT_EXCEEDED/],
])('bad input %# is refused with its cause', async (content, message) => {
  const { commit, json } = await shell();
  const { status, stderr } = await commit(content);
  expect([status, stderr]).toEqual([1, expect.stringMatching(message)]);
  expect(stderr).not.toContain('secret');
  expect((await json('verify')).sequence).toBe(0);
});

test.each([
  [[], /the commands are init, commit/],
  [['toString'], /unknown command toString/],
  [['gc', 'dir', '--bulk'], /Unknown flag --bulk.*\nValid: --waive-durability, --waive, --json, --help/],
  [['commit', 'dir'], /expected: powercut store commit DIR FILE/],
  [['checkpoint', 'dir', '--drop'], /needs the name/],
])('%j is a bad command line', async (args, message) => {
  expect(await capture(storeCommand, ...args)).toEqual({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(message),
  });
});

test('--help works before and after a command', async () => {
  for (const args of [['--help'], ['commit', '-h']]) {
    expect(await capture(storeCommand, ...args)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('Usage: powercut store'),
    });
  }
});

test('--if-sequence commits only on the state that it names', async () => {
  const { commit } = await shell();
  expect((await commit(tx('a'), '--if-sequence', '0')).status).toBe(0);
  expect(await commit(tx('b'), '--if-sequence', '0')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^SEQUENCE_CONFLICT/),
  });
  expect((await commit(tx('b'), '--if-sequence', 'latest')).status).toBe(2);
});
