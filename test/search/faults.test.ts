import fs from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { assert, check, outcomes } from '../../index.ts';
import { kinds, list, listModel, quiet, register, replace } from './subjects.ts';

function writing(use, flags = 'a') {
  return {
    setup: ({ dir }) => fs.writeFileSync(`${dir}/f`, 'old'),
    open: ({ dir }) => `${dir}/f`,
    operations: [0],
    apply: (file) => use(fs.openSync(file, flags)),
    read: (file) => fs.readFileSync(file, 'latin1'),
  };
}

const acknowledged = async (subject, options): Promise<string[]> =>
  (await outcomes(subject, options)).filter((it) => it.acknowledged === 1).map(({ state }) => state as string);

describe('enospc', () => {
  test('a short write returns a count and no error', async () => {
    const subject = writing((fd) => fs.writeSync(fd, 'x'.repeat(9997)));
    const lengths = async (profile) =>
      (await acknowledged(subject, { faults: ['enospc'], fs: profile }))
        .map(({ length }) => length)
        .sort((a, b) => a - b);
    expect(await lengths('posix')).toEqual([4, 4096, 5001, 8192, 9999, 10_000]);
    expect(await lengths('ext4')).toEqual([4096, 8192, 10_000]);
  });

  test('the disk stays full, frees up for the next operation, or frees up at once', async () => {
    const states = await outcomes(list(), { faults: ['enospc:call=create:nth=1'] });
    expect(states.map(({ state }): string => state.join('')).sort()).toEqual(['', 'bc']);
    const retrying = register((dir, text) => {
      try {
        replace(dir, 'value', text);
      } catch {
        replace(dir, 'value', text);
      }
    });
    const counts = await outcomes(retrying, { faults: ['enospc:call=create:nth=1'] });
    expect(counts.map((it) => it.acknowledged)).toEqual([0, 1, 2]);
  });

  test('space can come back once the rest of a short write has failed', async () => {
    const retrying = (startsAgain) =>
      writing((fd) => {
        try {
          fs.writeFileSync(fd, 'abcdef');
        } catch {
          if (startsAgain) fs.ftruncateSync(fd, 'old'.length);
          fs.writeFileSync(fd, 'abcdef');
        }
      });
    expect(await acknowledged(retrying(false), { faults: ['enospc'] })).toContain('oldaabcdef');
    expect(await acknowledged(retrying(true), { faults: ['enospc'] })).toEqual(['oldabcdef']);
  });

  test('how long it stays full is tried one way if no later call can tell', async () => {
    let refusals = 0;
    const subject = register((dir, text) => {
      try {
        replace(dir, 'value', text);
      } catch (error) {
        refusals++;
        throw error;
      }
    });
    await outcomes({ ...subject, operations: ['new'] }, { faults: ['enospc:call=create:nth=1'] });
    expect(refusals).toBe(1);
  });

  test('and every way if a call in some other order can', async () => {
    const subject = {
      setup: ({ dir }) => fs.writeFileSync(`${dir}/waiting`, ''),
      open: ({ dir }) => dir,
      operations: [0],
      async apply(dir) {
        try {
          return fs.writeFileSync(`${dir}/first`, '');
        } catch {
          const first = await Promise.race([fs.promises.stat(dir), new Promise((go) => setImmediate(go, 'immediate'))]);
          if (first !== 'immediate') return;
          fs.unlinkSync(`${dir}/waiting`);
          fs.writeFileSync(`${dir}/second`, '');
        }
      },
      read: (dir) => fs.readdirSync(dir).join(),
    };
    const states = await outcomes(subject, { faults: ['enospc:call=create:nth=1'] });
    expect(new Set(states.map(({ state }) => state))).toEqual(new Set(['waiting', 'second', '']));
  });

  test('an overwrite needs space only where the profile says so', async () => {
    const subject = writing((fd) => fs.writeSync(fd, 'new'), 'r+');
    expect((await check(subject, { ...quiet, faults: ['enospc'], fs: 'btrfs' })).injected.enospc).toBeGreaterThan(0);
    await expect(check(subject, { ...quiet, faults: ['enospc'], fs: 'xfs' })).rejects.toThrow('enospc never applied');
  });
});

describe('eio', () => {
  const retrying = (again) =>
    writing((fd) => {
      fs.writeSync(fd, 'new', 0);
      try {
        fs.fsyncSync(fd);
      } catch {
        if (again) fs.writeSync(fd, 'new', 0);
        fs.fsyncSync(fd);
      }
    }, 'r+');

  test('a second fsync succeeds and writes nothing', async () => {
    expect((await acknowledged(retrying(false), { faults: ['eio'], fs: 'ext4' })).sort()).toEqual(['new', 'old']);
    expect(await acknowledged(retrying(false), { faults: ['eio:call=fsync'], fs: 'btrfs' })).toEqual(['old']);
  });

  test('writing the bytes again makes them durable', async () => {
    expect(await acknowledged(retrying(true), { faults: ['eio', 'power'] })).toEqual(['new']);
  });

  test('open may throw the error that it is given', async () => {
    const subject = { ...register(), open: ({ dir }) => (replace(dir, 'started', 'yes'), dir) };
    expect((await check(subject, quiet)).findings).toEqual([]);
  });
});

describe('an asynchronous flush', () => {
  const saving = (apply, concurrency = 1) => ({
    setup: ({ dir }) => fs.writeFileSync(`${dir}/f`, '00'),
    open: async ({ dir }) => ({ dir, file: await fs.promises.open(`${dir}/f`, 'r+'), flushing: undefined }),
    operations: [0, 1],
    apply,
    read: ({ dir }) => [fs.readFileSync(`${dir}/f`, 'utf8'), fs.existsSync(`${dir}/0`)],
    concurrency,
  });
  const verdict = async (subject) => (await check(subject, { ...quiet, faults: ['power'], first: true })).verdict;

  test('does not cover a write that it runs beside', async () => {
    expect(await verdict(saving(({ file }, at) => Promise.all([file.write('1', at), file.sync()])))).toBe('fail');
    expect(await verdict(saving(({ file }, at) => file.write('1', at).then(() => file.sync())))).toBe('pass');
  });

  test('does not cover a name that is made while it runs', async () => {
    async function apply({ dir }, at) {
      const flushing = (await fs.promises.open(dir)).sync();
      fs.writeFileSync(`${dir}/${at}`, '');
      await flushing;
    }
    expect(await verdict({ ...saving(apply), operations: [0] })).toBe('fail');
  });

  test('does not cover an operation that joins it late', async () => {
    const groupCommit = (joins) => async (system, at) => {
      await system.file.write('1', at);
      await (system.flushing =
        (joins && system.flushing) || system.file.sync().finally(() => (system.flushing = undefined)));
    };
    expect(await verdict(saving(groupCommit(true), 2))).toBe('fail');
    expect(await verdict(saving(groupCommit(false), 2))).toBe('pass');
  });
});

describe('aims', () => {
  test('one exact history', async () => {
    const report = await check(list(), { ...quiet, faults: [{ fault: 'kill', call: 'rename', path: 'val*', nth: 2 }] });
    expect(report).toMatchObject({ states: 1, injected: { kill: 1 } });
    expect(await outcomes(list(), { faults: ['kill:call=rename:nth=2'] })).toEqual([
      { acknowledged: 1, state: ['a', 'b'] },
    ]);
    expect(await outcomes(list(), { faults: ['eio:path=*.tmp:call=write:nth=3'] })).toEqual([
      { acknowledged: 2, state: ['a', 'b'] },
    ]);
  });

  test('a profile of your own', async () => {
    const subject = writing((fd) => fs.writeSync(fd, 'more'));
    const profile = { name: 'mine', guarantees: ['whole-pages'] } as const;
    expect(await acknowledged(subject, { faults: ['power'] })).toContain('oldm');
    expect((await acknowledged(subject, { faults: ['power'], fs: profile })).sort()).toEqual([
      'old',
      'old\0\0\0\0',
      'oldmore',
    ]);
  });
});

describe('bounds', () => {
  const names = Array.from({ length: 40 }, (_, n) => `n${n}`);
  const scatter = (count, promise) => ({
    open: ({ dir }) => dir,
    operations: [0],
    apply: (dir) => names.slice(0, count).forEach((name) => fs.writeFileSync(`${dir}/${name}`, '')),
    read: (dir) => names.slice(0, count).filter((name) => fs.existsSync(`${dir}/${name}`)).length,
    promise,
    faults: ['power'] as const,
  });

  test('a large tree is visited once and whole', async () => {
    const report = await check(
      scatter(10, () => true),
      quiet,
    );
    // Before the operation, and after it.
    expect(report).toMatchObject({ exhaustive: true, states: 1 + 1024, recoveries: 1024 });
  });

  test('a tree too large to finish says how far it got', async () => {
    const report = await check(
      scatter(40, () => true),
      { ...quiet, states: 600 },
    );
    expect(report).toMatchObject({
      verdict: 'pass',
      exhaustive: false,
      states: 600,
      bound: { reason: 'states', departures: 1 },
    });
  });

  test('a limit on recoveries stands in for the clock, and yields to a limit on states', async () => {
    const subject = { ...scatter(40, () => true), recoveries: 50 };
    expect(await check(subject, quiet)).toMatchObject({ recoveries: 50, bound: { reason: 'recoveries' } });
    expect((await check(subject, { ...quiet, states: 200 })).recoveries).toBeGreaterThan(50);
  });

  test.for([1, 39])('few departures from either end come first: %i of 40 names survive', async (count) => {
    expect(
      (
        await check(
          scatter(40, (state) => state !== count),
          { ...quiet, states: 250 },
        )
      ).verdict,
    ).toBe('fail');
  });

  test('an interrupt ends the search with what it has', async () => {
    const controller = new AbortController();
    const report = await check(
      scatter(40, () => true),
      { ...quiet, signal: controller.signal, onProgress: () => controller.abort() },
    );
    expect(report.bound?.reason).toBe('interrupt');
    await expect(assert(list(), { ...quiet, signal: controller.signal })).rejects.toThrow(/interrupt/);
  });
});

describe('generated workloads', () => {
  const operations = fc.array(fc.integer({ min: 0, max: 9 }), { minLength: 12, maxLength: 12 });
  const careless = (dir, item) =>
    replace(dir, 'value', JSON.stringify([...list().read(dir), item]), { names: item !== 7 });

  test('are drawn from the seed, and shrunk to the one operation that matters', async () => {
    const subject = { ...list(), operations, model: listModel, apply: careless };
    const report = await check(subject, { ...quiet, faults: ['power'], runs: 5 });
    expect(report).toMatchObject({ workloads: 5, operations: 60 });
    expect(report.findings.map(({ history }) => history.filter(({ type }) => type === 'apply'))).toEqual([
      [{ type: 'apply', text: '7' }],
    ]);
    expect(await check(subject, { ...quiet, faults: ['power'], runs: 5 })).toEqual(report);
  });

  test('a random history has as many crashes as depth says, and shrinks to one', async () => {
    const boots = new Set();
    const subject = { ...list(), operations, model: listModel, open: ({ dir }) => (boots.add(process.pid), dir) };
    const options = {
      ...quiet,
      search: 'random',
      depth: 5,
      runs: 40,
      states: 40,
      faults: ['power', 'kill', 'enospc', 'eio', 'lost-flush'],
    } as const;
    const report = await check(subject, options);
    expect(report).toMatchObject({ verdict: 'pass', states: 40, bound: { reason: 'random' } });
    expect(report.recoveries).toBeGreaterThan(170);
    expect(Object.values(report.injected).every((count) => count > 0)).toBe(true);

    const failing = await check(
      { ...subject, apply: careless },
      { ...options, faults: ['power', 'kill'], runs: 200, states: 200 },
    );
    expect(kinds(failing)).toEqual(['lost']);
    expect(failing.findings[0]!.history.filter(({ type }) => type !== 'call').map(({ type }) => type)).toEqual([
      'open',
      'apply',
      'acknowledged',
      'crash',
    ]);
  });
});
