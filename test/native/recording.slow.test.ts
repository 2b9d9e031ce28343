import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { walk } from '../../faults/disk/tree.ts';
import { needs } from '../needs.ts';
import { filesOf, puppet } from './puppet.ts';

const run = puppet();
const folder = fs.mkdtempSync(`${tmpdir()}/calls-`);
const program = `${folder}/calls`;
afterAll(() => fs.rmSync(folder, { recursive: true }));
beforeEach((context) => needs(context, 'strace'));

describe('system calls', () => {
  beforeEach((context) => {
    needs(context, 'gcc');
    const source = fileURLToPath(new URL('fixtures/calls.c', import.meta.url));
    if (!fs.existsSync(program)) execFileSync('gcc', ['-pthread', source, '-o', program]);
  });

  async function record(...words: string[]) {
    const { disk, result } = await run(`run(...${JSON.stringify([program, ...words])})`);
    expect(result).toEqual({ status: 'returned' });
    return disk;
  }

  test.for(
    Object.entries({
      offsets: { f: '01xyabcdab\0\0p\0abcdab!' },
      children: { f: 'parent child parent', hidden: '' },
      threads: { a: 'a'.repeat(50), b: 'b'.repeat(50), c: 'c'.repeat(50), d: 'd'.repeat(50) },
      directories: { 'a/through': 'through', 'a/two': '2', 'b/in/target': 'made', 'b/up': 'up' },
      names: { '\xff\n" = ,(': 'odd', a: 'B', b: 'A', twin: 'B', named: 'unnamed' },
      copies: { from: '0123456789', to: '6234785ELF' },
      staged: { to: 'first 1second' },
      sizes: { f: '0\0\u0000345\0', emptied: '' },
    }),
  )('%s', async ([group, files]) => {
    expect(filesOf(await record(group))).toEqual(files);
  });

  test('flushes', async () => {
    const flushes = (await record('flushes')).log.effects.filter((effect) => effect.type === 'flush');
    expect(flushes.map(({ call, inode, range }) => [call, inode?.kind, range])).toEqual([
      ['fsync', 'file', undefined],
      ['fdatasync', 'file', undefined],
      ['fsync', 'directory', undefined],
      ['syncfs', undefined, undefined],
      ['fsync', 'file', { start: 0, end: 2 }],
      ['fdatasync', 'file', { start: 2, end: 4 }],
      ['fdatasync', 'file', { start: 1, end: 3 }],
    ]);
  });

  test('modes and times', async () => {
    const disk = await record('attributes');
    const [changed, masked] = [...walk(disk)].map(({ inode }) => inode);
    expect(disk.attribute(masked!, 'mode')).toBe(0o600);
    expect(disk.attribute(changed!, 'mode')).toBe(0o751);
    expect(disk.attribute(changed!, 'mtime')).toBe(1_000_005);
  });

  test('a store through a mapping is recorded, unless the file is scratch', async () => {
    expect(filesOf(await record('mapping', 'data.lock'))).toEqual({});
    expect(filesOf(await record('mapping', 'db-shm'))).toEqual({});
    expect(run.caveats()).toContain('native-assumed-scratch');
    expect(run.caveats()).not.toContain('native-mapped-stores');
    expect(filesOf(await record('mapping', 'data'))).toEqual({ data: 'x'.padEnd(10, '\0') });
    expect(run.caveats()).toContain('native-mapped-stores');
  });

  test('stores stand between the calls that they came between, also after mprotect and mremap', async () => {
    const { log } = await record('protection');
    expect(
      log.effects.map((it) => (it.type === 'write' ? `${it.call} ${it.offset} ${it.bytes.toString()}` : it.call)),
    ).toEqual(
      'create,truncate,store 4096 a,fdatasync,store 0 b,write 1 c,store 2 d,rename,store 3 e,fdatasync,store 4 f'.split(
        ',',
      ),
    );
  });

  test('a mode that fchmodat2 sets comes before the rename that follows', async () => {
    const disk = await record('fchmodat2');
    expect(disk.log.effects.map(({ call }) => call)).toEqual(['create', 'chmod', 'rename']);
    expect(disk.attribute([...walk(disk)][0]!.inode, 'mode')).toBe(0o600);
  });

  test('a call that is not followed is owned up to', async () => {
    expect(run.caveats()).not.toContain('native-unknown-call');
    await record('passing');
    expect(run.caveats()).toContain('native-unknown-call');
  });

  test('the self-check catches a write that no call shows', async () => {
    await expect(record('passing', 'writes')).rejects.toThrow(/changes passed .* do not give what it holds/);
  });
});

test('follows a link from outside, and the removal of dir itself', async () => {
  const { disk } = await run(`
    fs.rmSync(dir, { recursive: true });
    fs.mkdirSync(dir);
    fs.symlinkSync(dir, '${folder}/door');
    await fs.promises.writeFile('${folder}/door/f', 'in');`);
  expect(filesOf(disk)).toEqual({ f: 'in' });
});

test('the log is exact when each of two overlapping operations ends', async () => {
  const { ends } = await run([
    `await new Promise((resolve) => (globalThis.resume = resolve)); fs.writeFileSync(dir + '/late', 'x')`,
    `fs.mkdirSync(dir + '/early'); setImmediate(globalThis.resume)`,
  ]);
  expect(ends.map(({ index, effects }) => [index, effects])).toEqual([
    [1, 1],
    [0, 3],
  ]);
});

test('states and errors cross the process boundary', async () => {
  expect((await run('return new Map([[1n, Buffer.of(7)]])')).result).toEqual({
    status: 'returned',
    value: new Map([[1n, Buffer.of(7)]]),
  });
  expect((await run(`fs.readFileSync(dir + '/none')`)).result).toMatchObject({
    status: 'threw',
    error: { code: 'ENOENT', message: expect.stringContaining('no such file') },
  });
  await expect(run('return () => {}')).rejects.toThrow('cannot be sent from the child');
});

test.for([
  [`process.kill(process.pid, 'SIGSEGV')`, 'was killed by SIGSEGV'],
  ['process.exit(3)', 'exited with 3'],
  [`await new Promise(() => setImmediate(() => { throw new Error('late') }))`, 'late'],
])('%s is a death, and the next boot runs', async ([code, message]) => {
  expect((await run(code!)).result).toMatchObject({
    status: 'died',
    error: { message: expect.stringContaining(message!) },
  });
  expect((await run('return 1')).result).toEqual({ status: 'returned', value: 1 });
});

test('what a boot leaves cannot touch the next', async () => {
  const { result } = await run(`
    setInterval(() => globalThis.armed && fs.writeFileSync(dir + '/timer', ''), 1).unref();
    return childProcess.spawn('sleep', ['100'], { detached: true }).pid`);
  const { disk } = await run('globalThis.armed = true; await new Promise((resolve) => setTimeout(resolve, 30))');
  expect(filesOf(disk)).toEqual({});
  expect(fs.existsSync(`/proc/${(result as { value: number }).value}/cwd`)).toBe(false);

  await run(`globalThis.leaked = fs.openSync(dir + '/f', 'w')`);
  expect((await run('return globalThis.leaked')).result).toEqual({ status: 'returned', value: undefined });
});
