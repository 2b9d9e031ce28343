import crypto from 'node:crypto';
import timers from 'node:timers';
import promises from 'node:timers/promises';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { Disk } from '../../faults/disk/disk.ts';
import type { BootSettings } from '../../faults/machine.ts';
import '../../register.ts';
import { batchOf, bootOf, call, inBoot, machineOf, openOnce, sleep, valueOf } from './harness.ts';

const HOUR = 3_600_000;

describe('time', () => {
  test.each<[string, () => unknown]>([
    ['setTimeout', () => sleep(HOUR)],
    ['node:timers', () => new Promise((resolve) => timers.setTimeout(resolve, HOUR).unref())],
    ['timers/promises', () => promises.setTimeout(HOUR)],
    ['scheduler', () => promises.scheduler.wait(HOUR)],
    ['an async interval', () => promises.setInterval(HOUR)[Symbol.asyncIterator]().next()],
    ['promisify', () => promisify(setTimeout)(HOUR)],
    ['AbortSignal', () => promises.setTimeout(2 * HOUR, 0, { signal: AbortSignal.timeout(HOUR) }).catch(() => {})],
    ['Atomics.wait', () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, HOUR)],
  ])('an hour passes on every clock in %s', async (_, wait) => {
    const clocks = () => [
      Date.now(),
      new Date().getTime(),
      performance.now(),
      process.uptime() * 1000,
      process.hrtime()[0] * 1000,
      Number(process.hrtime.bigint()) / 1e6,
    ];
    const passed = await inBoot(async () => {
      const before = clocks();
      await wait();
      return clocks().map((time, n) => Math.round((time - before[n]!) / 1000));
    });
    expect(passed).toEqual(Array(6).fill(3600));
  });

  test('timers can be cleared, by id too, and refreshed', async () => {
    const seen: unknown[] = [];
    await inBoot(async () => {
      clearTimeout(setTimeout(() => seen.push('cleared'), 1));
      clearTimeout(Number(setTimeout(() => seen.push('by id'), 1)));
      clearImmediate(setImmediate(() => seen.push('immediate')));
      const late = setTimeout((word) => seen.push(word), 100, 'refreshed');
      const interval = setInterval(() => seen.push('tick') === 2 && clearInterval(interval), 60);
      await sleep(50);
      late.refresh();
      await sleep(500);
    });
    expect(seen).toEqual(['tick', 'tick', 'refreshed']);
  });

  test('a busy-wait ends', async () => {
    const readings = await inBoot(() => {
      let count = 0;
      for (const end = Date.now() + 5000; Date.now() < end;) count++;
      return count;
    });
    expect(readings).toBeLessThan(200_000);
  });

  test('Date can be subclassed and tested for', async () => {
    class Stamp extends Date {}
    const stamp = await inBoot(() => new Stamp());
    expect([stamp instanceof Stamp, stamp instanceof Date, stamp.getUTCFullYear()]).toEqual([true, true, 2030]);
    expect([new Date(5).getTime(), new Date().constructor === Date, Date.name]).toEqual([5, true, 'Date']);
  });

  test('a boot starts after everything on the disk', async () => {
    const disk = Object.assign(Disk.empty(), { startsAfter: Date.UTC(2040, 0) });
    expect(await inBoot(() => Date.now(), { disk })).toBeGreaterThan(disk.startsAfter);
    expect(disk.clock()).toBeGreaterThan(disk.startsAfter);
  });
});

describe('randomness', () => {
  const draws: Record<string, () => unknown> = {
    'Math.random': () => Math.random(),
    randomBytes: () => crypto.randomBytes(8),
    'randomBytes with a callback': () => promisify(crypto.randomBytes)(8),
    randomUUID: () => crypto.randomUUID(),
    randomInt: () => crypto.randomInt(5, 2 ** 40),
    randomFill: () => new Promise((resolve) => crypto.randomFill(Buffer.alloc(8), 2, (_, bytes) => resolve(bytes))),
    getRandomValues: () => crypto.getRandomValues(new Uint32Array(2)),
    'Web Crypto': () => [globalThis.crypto.randomUUID(), globalThis.crypto.getRandomValues(new Uint8Array(8))],
  };

  test.each(Object.entries(draws))('%s depends on the seed and the boot alone', async (_, open) => {
    const draw = async (seed: number, number: number) =>
      valueOf(await openOnce(machineOf({ open }, { seed }), { number }));
    const first = await draw(1, 1);
    expect(await draw(1, 1)).toEqual(first);
    expect(await draw(2, 1)).not.toEqual(first);
    expect(await draw(1, 2)).not.toEqual(first);
    expect(await open()).not.toEqual(await open());
  });

  test('an operation is the same whatever came before or runs beside it', async () => {
    const machine = machineOf({
      async apply() {
        const began = Date.now();
        await call();
        return [began, Math.random(), process.pid];
      },
    });
    async function second(indexes: number[], concurrency: number, settings: Partial<BootSettings> = {}) {
      const boot = bootOf(machine, settings);
      const batch = batchOf(indexes, concurrency);
      await boot.open();
      await boot.apply(batch);
      boot.stop();
      return valueOf(batch.results.get(1)!);
    }
    const alone = await second([1], 1);
    expect(await second([0, 1], 1)).toEqual(alone);
    expect(await second([0, 1, 2], 3)).toEqual(alone);
    expect(await second([1], 1, { numberFor: () => 2 })).toEqual(await second([1], 1, { number: 2 }));
  });
});

describe('the process', () => {
  test("an earlier boot's pid is dead", async () => {
    const earlier = await inBoot(() => process.pid);
    expect(await inBoot(() => process.kill(process.pid, 0), { number: 2 })).toBe(true);
    await expect(inBoot(() => process.kill(earlier, 0), { number: 2 })).rejects.toMatchObject({ code: 'ESRCH' });
  });

  const fail = () => {
    throw new Error('boom');
  };

  test.each<[string, () => unknown]>([
    ['a timer that throws', () => setTimeout(fail)],
    ['a tick that throws', () => process.nextTick(fail)],
    ['a microtask that throws', () => queueMicrotask(fail)],
    ['an unhandled rejection', () => call().then(fail)],
    ['process.exit', () => process.exit(0)],
    ['process.abort', () => process.abort()],
    ['a signal to itself', () => process.kill(process.pid)],
  ])('dies of %s', async (_, act) => {
    const result = await openOnce(machineOf({ open: () => (act(), sleep(10)) }));
    expect(result).toEqual({ status: 'died', error: expect.any(Error) });
  });

  test('lives on if the subject handles uncaught errors', async () => {
    const open = () => new Promise((resolve) => (process.on('uncaughtException', resolve), process.nextTick(fail)));
    expect(await inBoot(open)).toEqual(new Error('boom'));
  });

  test('operations in flight end with the process', async () => {
    const boot = bootOf(machineOf({ apply: (_, n) => (n === 1 ? call(() => process.exit(1)) : sleep(5)) }));
    const batch = batchOf([0, 1, 2], 2);
    await boot.open();
    await boot.apply(batch);
    boot.stop();
    expect([...batch.results].map(([index, { status }]) => `${index} ${status}`)).toEqual(['0 died', '1 died']);
  });

  test('exit hooks and signal handlers stay in the boot', async () => {
    const counts = () => ['exit', 'SIGINT'].map((event) => process.listenerCount(event));
    const before = counts();
    expect(await inBoot(() => (process.on('exit', fail).once('SIGINT', fail), counts()))).toEqual([1, 1]);
    expect(counts()).toEqual(before);
  });
});
