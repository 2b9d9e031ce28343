import { AsyncLocalStorage } from 'node:async_hooks';
import { execFile } from 'node:child_process';
import crypto from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { promisify } from 'node:util';
import { Worker } from 'node:worker_threads';
import zlib from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { CannotCheck } from '../../base/cannot-check.ts';
import { callingBoot } from '../../simulator/process/context.ts';
import '../../register.ts';
import { batchOf, bootOf, call, inBoot, machineOf, openOnce, sleep, valueOf } from './harness.ts';

const realSetTimeout = setTimeout;

describe('steps', () => {
  test('synchronous code never waits for the event loop', () => {
    const boot = bootOf(machineOf({ open: () => 1, read: (system) => [system], apply: () => 2, close: () => 3 }));
    const batch = batchOf([0, 1]);
    expect([boot.open(), boot.apply(batch), boot.read(), boot.close()]).toEqual([
      { status: 'returned', value: 1 },
      undefined,
      { status: 'returned', value: [1] },
      { status: 'returned', value: 3 },
    ]);
    expect(batch.results.size).toBe(2);
    boot.stop();
  });

  test('calls come first, then flushes, immediates and timers', async () => {
    const seen: string[] = [];
    await inBoot(() => {
      setTimeout(() => seen.push('timer'), 0);
      setImmediate(() => seen.push('immediate'));
      void call(() => seen.push('flush'), true);
      void call(() => seen.push('first')).then(() => call(() => seen.push('third')));
      void call(() => seen.push('second'));
      process.nextTick(() => seen.push('tick'));
      return sleep(5);
    });
    expect(seen).toEqual(['tick', 'first', 'second', 'third', 'flush', 'immediate', 'timer']);
  });

  test('the order of pending calls is a choice', async () => {
    const seen: number[] = [];
    const open = () => Promise.all([0, 1, 2].map((n) => call(() => seen.push(n), n === 0)));
    await inBoot(open, { order: (pending) => pending - 1 });
    expect(seen).toEqual([0, 2, 1]);
  });

  test('an operation ends before another call completes', async () => {
    const seen: string[] = [];
    const boot = bootOf(machineOf({ apply: async (_, n) => await call(() => seen.push(`call ${String(n)}`)) }));
    await boot.open();
    await boot.apply(batchOf([0, 1, 2], 2, (n) => seen.push(`end ${n}${callingBoot() ? ' in the boot' : ''}`)));
    boot.stop();
    expect(seen).toEqual(['call 0', 'end 0', 'call 1', 'end 1', 'call 2', 'end 2']);
  });

  test.each([
    ['immediate', () => new Promise((resolve) => setImmediate(resolve))],
    ['call', () => call()],
  ])('a loop on every %s lets a timer fire', async (_, turn) => {
    const turns = await inBoot(async () => {
      const state = { fired: false, turns: 0 };
      setTimeout(() => (state.fired = true), 10);
      for (; !state.fired; state.turns++) await turn();
      return state.turns;
    });
    expect(turns).toBeGreaterThan(1000);
  });

  test('close drains promise queues and debounced writes, even beside a quick interval', async () => {
    const seen: string[] = [];
    const queued = bootOf(
      machineOf({ open: () => void Promise.resolve().then(() => call(() => seen.push('queued'))) }),
    );
    await queued.open();
    await queued.close();
    queued.stop();
    function open() {
      setInterval(() => {}, 10);
      setTimeout(() => void call(() => seen.push('debounced')), 5000);
      setTimeout(() => seen.push('too late'), 61_000);
    }
    const timed = bootOf(machineOf({ open }));
    await timed.open();
    await timed.close();
    timed.stop();
    expect(seen).toEqual(['queued', 'debounced']);
  });

  test('nothing of a stopped boot fires in the next', async () => {
    const seen: unknown[] = [];
    const machine = machineOf({
      open() {
        const { pid } = process;
        setTimeout(() => seen.push(pid - process.pid), 1);
        void call(() => seen.push(callingBoot()?.alive));
      },
    });
    await openOnce(machine);
    const boot = bootOf(machine, { number: 2 });
    await boot.open();
    await boot.close();
    boot.stop();
    expect(seen).toEqual([true, 0]);
  });

  test("the subject's own async context reaches its callbacks", async () => {
    const storage = new AsyncLocalStorage();
    const open = () =>
      new Promise((resolve) => storage.run('mine', () => setTimeout(() => resolve(storage.getStore()))));
    expect(await inBoot(open)).toBe('mine');
  });

  test('a refusal cannot be swallowed', async () => {
    const refusal = new CannotCheck('cause', 'remedy');
    const open = () =>
      call()
        .then(() => callingBoot()!.refuse(refusal))
        .catch(() => 'fine');
    await expect(inBoot(open)).rejects.toBe(refusal);
  });
});

describe('hangs', () => {
  test('a promise that nothing will settle', async () => {
    const machine = machineOf({ open: () => new Promise(() => {}) });
    for (let boots = 0; boots < 5; boots++) expect(await openOnce(machine)).toEqual({ status: 'hung' });
  });

  test('endless retries, which are cut short after the first time', async () => {
    let retries = 0;
    const machine = machineOf({ open: () => new Promise(() => setInterval(() => retries++, 1000)) });
    expect([await openOnce(machine), retries]).toEqual([{ status: 'hung' }, 100_000]);
    expect([await openOnce(machine), retries]).toEqual([{ status: 'hung' }, 101_000]);
  });
});

describe('real async work', () => {
  const emptyWasm = new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0]);
  const text = Buffer.from('abc'.repeat(100_000));

  test.each<[string, () => Promise<unknown>]>([
    [
      'gzip',
      async () => expect((await promisify(zlib.gunzip)(await promisify(zlib.gzip)(text))).equals(text)).toBe(true),
    ],
    ['damaged gzip', () => expect(promisify(zlib.gunzip)(text)).rejects.toThrow('incorrect header check')],
    ['brotli', () => promisify(zlib.brotliCompress)('abc')],
    ['pbkdf2', () => promisify(crypto.pbkdf2)('a', 'b', 10_000, 32, 'sha256')],
    ['subtle', () => crypto.subtle.digest('SHA-256', text)],
    ['WebAssembly', () => Reflect.get(globalThis, 'WebAssembly').instantiate(emptyWasm)],
    ['Blob', () => new Blob([text]).text()],
    ['a timer captured before the patch', () => new Promise((resolve) => realSetTimeout(resolve, 20))],
    ['a worker', () => once(new Worker('', { eval: true }), 'exit')],
    ['a child process', () => promisify(execFile)('sleep', ['0.05'])],
  ])('%s beats a virtual timeout', async (_, work) => {
    expect(await inBoot(() => Promise.race([work().then(() => 'done'), sleep(20_000)]))).toBe('done');
  });

  test('jobs finish in the order in which they began', async () => {
    const seen: number[] = [];
    const hash = (rounds: number) =>
      promisify(crypto.pbkdf2)('a', 'b', rounds, 32, 'sha256').then(() => seen.push(rounds));
    await inBoot(() => Promise.all([hash(50_000), hash(1)]));
    expect(seen).toEqual([50_000, 1]);
  });

  test('so do reads of the real disk', async () => {
    const seen: string[] = [];
    const [slow, quick] = [new URL('../../package-lock.json', import.meta.url), new URL(import.meta.url)];
    await inBoot(() =>
      Promise.all([
        fs.promises.readFile(slow).then(() => seen.push('promise')),
        promisify(fs.readFile)(slow).then(() => seen.push('callback')),
        fs.promises.stat(quick).then(() => seen.push('quick')),
      ]),
    );
    expect(seen).toEqual(['promise', 'callback', 'quick']);
  });

  test('time stands still during external work', async () => {
    const open = () => {
      const release = callingBoot()!.external();
      const work = new Promise((resolve) => outside.push(() => (release(), resolve('done'))));
      return Promise.race([work, sleep(1)]);
    };
    const outside: (() => void)[] = [];
    realSetTimeout(() => outside[0]!(), 30);
    expect(await inBoot(open)).toBe('done');
  });

  test('a child process earns a warning', async () => {
    const machine = machineOf({ open: () => promisify(execFile)('echo', ['hi']) });
    expect(valueOf(await openOnce(machine)).stdout).toBe('hi\n');
    expect(Array.from(machine.caveats, ({ text }) => text)).toEqual([expect.stringContaining('native')]);
  });
});
