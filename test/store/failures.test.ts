import { expect, test } from 'vitest';
import { openStore } from '../../storage/index.ts';
import { codeOf, generations, node, stateOf, tx, uuid, volume } from './support.ts';

const CALLS = [
  'mkdirSync',
  'linkSync',
  'openSync',
  'writeSync',
  'fsyncSync',
  'renameSync',
  'closeSync',
  'unlinkSync',
  'rmdirSync',
];

/** A store whose calls pass through `hook`, which may throw or answer for them. */
async function hooked() {
  const { open, disk } = volume();
  await (await open()).commit(tx('first', node(1)));
  const control = { hook: (_name: string, call: (...args: unknown[]) => unknown, args: unknown[]) => call(...args) };
  const fs = {
    ...disk,
    ...Object.fromEntries(CALLS.map((name) => [name, (...args: unknown[]) => control.hook(name, disk[name], args)])),
  };
  return { open, disk, control, store: await open({ fs }) };
}

const eio = () => Object.assign(new Error('EIO: i/o error'), { code: 'EIO' });

test.each(['before', 'after'])(
  'a call that fails %s taking effect leaves an error that tells the truth',
  async (when) => {
    const told = new Set();
    for (let nth = 1; ; nth++) {
      const { open, disk, control, store } = await hooked();
      let count = 0;
      control.hook = (_, call, args) => {
        if (++count !== nth) return call(...args);
        if (when === 'after') call(...args);
        throw eio();
      };
      const committed = await store.commit(tx('t', node(2))).then(
        () => true,
        (error) => error.committed,
      );
      if (count < nth) break;
      told.add(committed);
      expect(uuid(2) in stateOf(await open()).nodes).toBe(committed !== false);
      // Only a rename that failed and yet happened leaves the handle behind CURRENT.
      const retried = await store.commit(tx('t', node(2))).catch(async () => (await open()).commit(tx('t', node(2))));
      expect(retried.sequence).toBe(2);
      await (await open()).gc();
      expect(disk.readdirSync('/s')).toEqual(['CURRENT', expect.stringMatching(/^gen-/)]);
    }
    expect(told).toEqual(new Set([false, 'unknown', true]));
  },
);

test('short writes are continued, and one that makes no progress fails the commit', async () => {
  const { open, control, store } = await hooked();
  let most = 7;
  control.hook = (name, call, args) =>
    name === 'writeSync' ? most && call(args[0], args[1], args[2], Math.min(most, args[3] as number)) : call(...args);
  await store.apply(node(2));
  most = 0;
  expect(await codeOf(() => store.apply(node(3)))).toBe('IO_ERROR');
  expect(Object.keys(stateOf(await open()).nodes)).toEqual([uuid(1), uuid(2)]);
});

test('after a failed last flush the older generation stays, and a retry replaces CURRENT before it answers', async () => {
  const { disk, control, store } = await hooked();
  const calls: string[] = [];
  control.hook = (name, call, args) => {
    if (name === 'fsyncSync' || name === 'renameSync') calls.push(name);
    if (calls.length === 7 && name === 'fsyncSync') throw eio();
    return call(...args);
  };
  expect(await codeOf(() => store.commit(tx('t', node(2))))).toBe('COMMIT_UNCERTAIN');
  expect(generations('/s', disk)).toHaveLength(2);
  await store.commit(tx('t', node(2)));
  expect(calls.slice(5)).toEqual(['renameSync', 'fsyncSync', 'fsyncSync', 'renameSync', 'fsyncSync']);
});

test('an answer that rested on a failed publication is worked out again', async () => {
  const { control, store } = await hooked();
  let failed = false;
  control.hook = (name, call, args) => {
    if (name !== 'fsyncSync' || failed) return call(...args);
    failed = true;
    throw eio();
  };
  expect(await Promise.all([tx('a', node(2)), tx('b', node(2))].map((one) => codeOf(() => store.commit(one))))).toEqual(
    ['IO_ERROR', 'ok'],
  );
});

test('on a full disk, gc frees what a crash left before it needs space itself', async () => {
  const { disk, control, store } = await hooked();
  disk.mkdirSync('/s/gen-0000000009');
  control.hook = (name, call, args) =>
    name === 'writeSync' && disk.existsSync('/s/gen-0000000009') ? 0 : call(...args);
  expect(await store.gc()).toEqual({ removed: 1 });
});

test('no read that fails is taken for an answer', async () => {
  const reads = ['openSync', 'readSync', 'readdirSync', 'fstatSync', 'lstatSync', 'statSync'];
  for (let nth = 1, count = Infinity; nth <= count; nth++) {
    const { open, disk } = volume();
    const first = await open();
    await first.commit(tx('first', node(1)));
    await first.checkpoint('kept');
    count = 0;
    const failing =
      (name: string) =>
      (...args: unknown[]) => {
        if (++count === nth) throw Object.assign(new Error('failed'), { code: nth % 2 ? 'EIO' : 'EMFILE' });
        return disk[name](...args);
      };
    const fs = { ...disk, ...Object.fromEntries(reads.map((name) => [name, failing(name)])) };
    const twice = <T>(call: () => Promise<T>) =>
      call().catch((error) => {
        expect(error.code, `read ${nth}`).toMatch(/IO_ERROR|COMMIT_UNCERTAIN/);
        return call();
      });
    const store = await twice(() => open({ fs }));
    await twice(() => store.commit(tx('second', node(2))));
    await twice(() => store.backup('/copy'));
    await twice(() => store.close());
    for (const dir of ['/s', '/copy']) {
      const found = await openStore(dir, { fs: disk, readOnly: true });
      expect([found.snapshot().sequence, stateOf(found, 'kept').nodes], `read ${nth}`).toEqual([
        2,
        stateOf(first).nodes,
      ]);
    }
  }
});
