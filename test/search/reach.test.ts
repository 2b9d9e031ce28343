// What a default check reaches: second crashes, and the rare path of a long workload.
import assert from 'node:assert';
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { check, outcomes } from '../../index.ts';
import { flush, kinds, quiet, register, replace } from './subjects.ts';

const crashes = { ...quiet, faults: ['power', 'kill'] } as const;

describe('second crashes', () => {
  const trusting = {
    ...register((dir, text) => fs.readFileSync(`${dir}/value`, 'utf8') === text || replace(dir, 'value', text)),
    operations: ['second'],
    idempotent: true,
  };

  test('are tried unless the search is bounded by a count, and the depth stays 1', async () => {
    const report = await check(trusting, crashes);
    expect(report).toMatchObject({ depth: 1, findings: [{ kind: 'lost', faults: ['kill', 'power'] }] });
    expect(report.failingStates).toBeGreaterThan(0);
    for (const bound of [{ depth: 1 }, { states: 1000 }, { recoveries: 1000 }]) {
      const bounded = await check(trusting, { ...crashes, ...bound });
      expect([bounded.verdict, bounded.triedSecondCrashes]).toEqual(['pass', undefined]);
    }
  });

  test('change nothing else in a pass', async () => {
    const { triedSecondCrashes, ...rest } = await check(register(), crashes);
    expect(triedSecondCrashes).toBe(true);
    expect(rest).toEqual(await check(register(), { ...crashes, depth: 1 }));
  });
});

test('a race that needs no fault does not hide what a kill does in the plain order', async () => {
  const subject = {
    ...register(),
    open({ dir }) {
      let isSaving = false;
      setInterval(() => assert(!isSaving), 60_000).unref();
      return { dir, saving: (now) => (isSaving = now) };
    },
    operations: ['second'],
    async apply({ dir, saving }, value) {
      saving(true);
      await fs.promises.stat(dir);
      saving(false);
      fs.writeFileSync(`${dir}/value`, JSON.stringify(value));
    },
    read: ({ dir }) => register().read(dir),
  };
  const { findings } = await check(subject, { ...quiet, faults: ['kill'], depth: 1 });
  expect(findings.map(({ kind, fault }) => `${kind} ${fault}`)).toEqual(['unrecoverable kill', 'unrecoverable none']);
});

test('a class that cannot strike does not keep a search of endless orders going', async () => {
  const subject = {
    ...register(),
    operations: ['a', 'b', 'c', 'd', 'e', 'f'],
    concurrency: 6,
    apply: (dir, name) => fs.promises.writeFile(`${dir}/${name}`, name, { flush: true }),
  };
  const report = await check(subject, { ...quiet, faults: ['kill', 'term'], depth: 1, recoveries: 1 });
  expect(report).toMatchObject({ verdict: 'pass', exhaustive: false });
  expect(report.states).toBeLessThan(10);
});

describe('a long workload', () => {
  /** Operation 150 saves in its own way. */
  const long = (rare: (dir: string, text: string) => void, count = 200) => ({
    ...register((dir, text) => (text === '150' ? rare(dir, text) : replace(dir, 'value', text))),
    operations: [...Array(count).keys()],
  });

  test('has each call stack struck before any is twice', async () => {
    function swallowing(dir, text) {
      try {
        fs.writeFileSync(`${dir}/value.tmp`, text, { flush: true });
      } catch {
        // The rename goes ahead.
      }
      fs.renameSync(`${dir}/value.tmp`, `${dir}/value`);
      flush(dir);
    }
    const subject = { ...long(swallowing), model: { initial: 'first', step: (_, value) => value } };
    const report = await check(subject, {
      ...quiet,
      faults: ['eio:call=write', 'kill:call=rename'],
      first: true,
      states: 230,
    });
    expect(kinds(report)).toEqual(['unrecoverable']);
  });

  test('has its unlike cuts tried first, and says how many it tried', async () => {
    const unflushed = long((dir, text) => replace(dir, 'value', text, { data: false }));
    const report = await check(unflushed, { ...quiet, faults: ['power'], first: true, states: 40 });
    expect(report.verdict).toBe('fail');
    expect(report.cuts!.visited).toBeLessThanOrEqual(20);
    expect(report.cuts!.total).toBeGreaterThan(500);
  });

  test('is learned in a few runs', async () => {
    let applied = 0;
    const subject = { ...register((dir, text) => (applied++, replace(dir, 'value', text))), idempotent: true };
    const operations = [...Array(300).keys()];
    const report = await check({ ...subject, operations }, { ...quiet, faults: ['kill:call=rename'], depth: 1 });
    expect(report).toMatchObject({ verdict: 'pass', exhaustive: true, states: 300 });
    expect(applied).toBeLessThan(20 * operations.length);
  });

  test('is not learned in one run if reading changes it', async () => {
    const subject = {
      ...register(),
      open: ({ dir }) => ({ dir, reads: 0 }),
      operations: [...Array(60).keys()],
      apply: ({ dir, reads }, value) => replace(dir, 'value', JSON.stringify(reads > 1 ? 'read before' : value)),
      read: (system) => (system.reads++, JSON.parse(fs.readFileSync(`${system.dir}/value`, 'utf8'))),
    };
    expect((await check(subject, { ...quiet, faults: ['kill:call=rename'], depth: 1 })).verdict).toBe('pass');
  });

  test('is not learned in one run if a read leaves a cache that one operation does not clear', async () => {
    const subject = {
      ...register(),
      open: ({ dir }) => ({ dir, cached: undefined }),
      operations: [...Array(60).keys()],
      apply(system, value) {
        replace(system.dir, 'value', JSON.stringify(value));
        if (value !== 50) system.cached = undefined;
      },
      read(system) {
        const value = JSON.parse(fs.readFileSync(`${system.dir}/value`, 'utf8'));
        return [value, (system.cached ??= value)];
      },
    };
    const options = { ...quiet, faults: ['kill:call=rename'], depth: 1 } as const;
    expect(await check(subject, options)).toMatchObject({ verdict: 'pass', warnings: [] });
  });

  test('says that it was learned in a few runs', async () => {
    const subject = { ...register(), operations: [...Array(50).keys()] };
    const { verdict, warnings } = await check(subject, { ...quiet, faults: ['kill:call=rename'], depth: 1 });
    expect([verdict, warnings]).toEqual(['pass', [expect.stringContaining('Past operation 32')]]);
  });
});

describe('cuts that repeat others', () => {
  const appending = (write: (fd: number, bytes: Buffer) => void) => ({
    setup: ({ dir }) => fs.writeFileSync(`${dir}/log`, ''),
    open: ({ dir }) => dir,
    operations: ['first,', 'second,', 'third,'],
    apply(dir, text) {
      const fd = fs.openSync(`${dir}/log`, 'a');
      write(fd, Buffer.from(text));
      fs.fsyncSync(fd);
    },
    read: (dir) => fs.readFileSync(`${dir}/log`, 'latin1'),
  });
  const afterShortWrite = { ...quiet, faults: ['enospc:call=write:nth=1', 'kill'] } as const;

  test('a short write that is completed wrongly does not rejoin the plain boot', async () => {
    const wrongly = appending((fd, bytes) => {
      const written = fs.writeSync(fd, bytes);
      if (written < bytes.length) fs.writeSync(fd, bytes, 0, bytes.length - written);
    });
    const states = (await outcomes(wrongly, afterShortWrite)).map(({ state }) => state);
    expect(states).toContain('firfirsecond,third,');
  });
});
