import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { describe, expect, onTestFinished, test } from 'vitest';
import { check, replay } from '../../index.ts';
import { flush, quiet, register, replace } from './subjects.ts';

const unflushedName = { ...register((dir, text) => replace(dir, 'value', text, { names: false })), name: 'settings' };
const unflushedData = register((dir, text) => replace(dir, 'value', text, { data: false }));

function scratch() {
  const folder = fs.mkdtempSync(`${tmpdir()}/powercut-test-`);
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  return folder;
}

describe('causes and fixes', () => {
  test('one finding for one cause, under all default faults', async () => {
    const { findings, failingStates } = await check(unflushedName, quiet);
    expect(failingStates).toBeGreaterThan(10);
    expect(findings).toMatchObject([
      {
        kind: 'lost',
        faults: ['power'],
        expected: ['"second"'],
        actual: '"first"',
        profiles: { ext4: true, 'ext4-writeback': true, xfs: true, btrfs: true },
        flushes: [
          {
            target: 'directory',
            path: '.',
            after: { call: 'rename', site: expect.stringMatching(/subjects\.ts:\d+$/) },
          },
        ],
        fix: expect.stringMatching(/With it, all \d+ recoveries pass/),
      },
    ]);
  });

  test('lost data asks for an fsync of the file', async () => {
    const { findings } = await check(unflushedData, { ...quiet, faults: ['power'] });
    expect(findings).toMatchObject([{ kind: 'unrecoverable', flushes: [{ target: 'file', path: 'value.tmp' }] }]);
  });

  test('two causes are two findings', async () => {
    const subject = {
      setup: ({ dir }) => ['x', 'y'].forEach((name) => fs.mkdirSync(`${dir}/${name}`)),
      open: ({ dir }) => dir,
      operations: ['x', 'y'],
      apply(dir, name) {
        if (name === 'x') fs.writeFileSync(`${dir}/x/f`, '');
        else fs.mkdirSync(`${dir}/y/f`);
      },
      read: (dir) => ['x', 'y'].map((name) => fs.readdirSync(`${dir}/${name}`)),
    };
    const lost = (await check(subject, { ...quiet, faults: ['power'] })).findings.filter(({ kind }) => kind === 'lost');
    expect(lost.map(({ flushes }) => flushes.map(({ path }) => path))).toEqual([['x'], ['y']]);
  });

  test('one flush covers several names in a directory', async () => {
    const subject = register((dir, text) => {
      const folder = `${dir}/v${text.length}`;
      fs.mkdirSync(folder, { recursive: true });
      flush(dir);
      fs.writeFileSync(`${folder}/one`, text, { flush: true });
      fs.writeFileSync(`${folder}/two`, text, { flush: true });
      replace(dir, 'value', text);
    });
    const read = (dir) => {
      const value = subject.read(dir);
      return value === 'first'
        ? value
        : ['one', 'two'].map((name) => fs.readFileSync(`${dir}/v${value.length + 2}/${name}`, 'utf8'));
    };
    const { findings } = await check({ ...subject, read }, { ...quiet, faults: ['power'] });
    expect(findings).toMatchObject([
      { flushes: [{ target: 'directory', path: 'v8' }], profiles: { ext4: false, btrfs: false } },
    ]);
  });

  test('the flushes that the promise does not need', async () => {
    const options = { ...quiet, faults: ['power'], spareFlushes: true } as const;
    expect((await check(register(), options)).spareFlushes).toEqual([]);
    expect((await check(register(), { ...options, promise: 'atomic' })).spareFlushes).toMatchObject([
      { call: 'fsync', path: '.' },
    ]);
  });

  test('a finding gives its disk as a volume', async () => {
    const { findings } = await check(unflushedName, quiet);
    expect((await findings[0]!.volume()).toJSON()).toEqual({ '/value': '"first"', '/value.tmp': '"second"' });
  });
});

describe('replay', () => {
  async function recorded() {
    const { findings } = await check(unflushedName, { out: scratch() });
    return { file: findings[0]!.replay!, finding: findings[0]! };
  }

  test('tells the same finding again, from a small file that never varies', async () => {
    const [{ file, finding }, again] = [await recorded(), await recorded()];
    expect(file).toMatch(/settings-lost\.json$/);
    expect(fs.readFileSync(file)).toEqual(fs.readFileSync(again.file));
    expect(fs.statSync(file).size).toBeLessThan(1000);
    const { history, id } = finding;
    expect(await replay(file, unflushedName)).toMatchObject({
      verdict: 'fail',
      replayed: 'reproduced',
      findings: [{ history, id }],
    });
  });

  test('passes after a fix, and not after a change that fixes nothing', async () => {
    const { file } = await recorded();
    expect(await replay(file, register())).toMatchObject({ verdict: 'pass', replayed: 'passes', exhaustive: true });
    const moved = register((dir, text) => (replace(dir, 'other', text), unflushedName.apply(dir, JSON.parse(text))));
    expect(await replay(file, moved)).toMatchObject({ verdict: 'fail', replayed: 'changed' });
    expect(await replay(file, unflushedData)).toMatchObject({ verdict: 'fail', replayed: 'changed' });
  });

  test('reads a file that an editor has saved again', async () => {
    const { file } = await recorded();
    fs.writeFileSync(
      file,
      `\ufeff${JSON.stringify(JSON.parse(fs.readFileSync(file, 'utf8')), null, 2).replaceAll('\n', '\r\n')}`,
    );
    expect((await replay(file, unflushedName)).replayed).toBe('reproduced');
  });

  test.for<[(text: string) => string, RegExp]>([
    [(text) => text.slice(0, 100), /damaged/],
    [(text) => text.replace('"seed":1', '"seed":2'), /damaged: its checksum/],
    [(text) => text.replace('"version":1', '"version":9'), /format version 9/],
    [() => '[]', /not a replay file/],
  ])('refuses a damaged file (%#)', async ([damage, message]) => {
    const { file } = await recorded();
    fs.writeFileSync(file, damage(fs.readFileSync(file, 'utf8')));
    await expect(replay(file, unflushedName)).rejects.toThrow(message);
  });

  test('refuses other operations, and asks for a scenario that has no file', async () => {
    const { file } = await recorded();
    await expect(replay(file, { ...unflushedName, operations: ['else'] })).rejects.toThrow(/no longer fits/);
    await expect(replay(file)).rejects.toThrow(/scenario object/);
  });
});

test('what a plain state holds under a symbol is compared', async () => {
  const hidden = { ...unflushedName, read: (dir) => ({ [Symbol.for('value')]: unflushedName.read(dir) }) };
  const { findings } = await check(hidden, { ...quiet, faults: ['power'] });
  expect(findings).toMatchObject([{ kind: 'lost', actual: expect.stringContaining('first') }]);
});

test('a bug in open, shrunk to no operations, replays as passing once nothing is written there', async () => {
  const value = (dir) => (fs.existsSync(`${dir}/value`) ? JSON.parse(fs.readFileSync(`${dir}/value`, 'utf8')) : 0);
  const fixed = { ...register(), setup() {}, read: value };
  const open = ({ dir }) => (fs.existsSync(`${dir}/value`) || fs.writeFileSync(`${dir}/value`, '0'), dir);
  const [{ replay: file }] = (await check({ ...fixed, open }, { faults: ['kill'], out: scratch() })).findings;
  expect(await replay(file, fixed)).toMatchObject({ replayed: 'passes' });
  await expect(replay(file, { ...fixed, apply() {} })).rejects.toThrow(/wrote nothing/);
  await expect(replay(file, fixed, { signal: AbortSignal.abort() })).rejects.toThrow(/Interrupted/);
  await expect(replay(file, fixed, { fs: 'xfs' })).rejects.toThrow(/Invalid option/);
});

test('an aimed crash does not excuse a write that is lost with no fault', async () => {
  const forgetful = {
    ...register(),
    open: ({ dir }) => ({ dir, value: register().read(dir) }),
    apply: (system, value) => (system.value = value) === 'third' || replace(system.dir, 'value', JSON.stringify(value)),
    read: ({ value }) => value,
  };
  const { findings } = await check(forgetful, { ...quiet, faults: ['kill:call=write'] });
  expect(findings).toMatchObject([{ kind: 'lost', fault: 'none' }]);
});
