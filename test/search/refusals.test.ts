import fs from 'node:fs';
import { expect, test } from 'vitest';
import { check, outcomes } from '../../index.ts';
import { list, quiet, register, replace } from './subjects.ts';

let counter = 0;
const boom = () => {
  throw new Error('boom');
};
const swallowing = (call) => {
  try {
    call();
  } catch {}
};

test.for<[string, object, RegExp]>([
  ['writes nothing', { apply() {} }, /wrote nothing[^]*native: true/],
  ['has no operations', { operations: [] }, /wrote nothing/],
  ['throws in setup', { setup: boom }, /With no fault, setup threw Error: boom/],
  ['throws in open', { open: boom }, /With no fault.*open threw/],
  ['throws in apply', { apply: boom }, /With no fault, apply threw/],
  ['throws in read', { read: boom }, /With no fault, read threw/],
  ['throws in close', { close: boom }, /With no fault, close threw/],
  ['swallows a refused call', { apply: (dir) => swallowing(() => fs.openAsBlob(dir)) }, /openAsBlob/],
  [
    'makes other calls each time',
    { apply: (dir) => fs.writeFileSync(`${dir}/${counter++ % 3 ? 'x' : 'y'}`, '1', { flush: counter % 3 === 0 }) },
    /not deterministic/,
  ],
  [
    'writes more each time',
    { apply: (dir) => fs.writeFileSync(`${dir}/x`, 'x'.repeat(++counter)) },
    /not deterministic.* bytes/,
  ],
  ...[0, 1].map((calls): [string, object, RegExp] => [
    `looks for a name every second time, from call ${calls}`,
    { read: (dir) => (calls++ % 2 && fs.existsSync(`${dir}/x`), fs.readFileSync(`${dir}/value`, 'utf8')) },
    /not deterministic/,
  ]),
  ['reads only a function', { read: () => () => 1 }, /only a function/],
  ['reads something else each time', { read: () => counter++ }, /not deterministic/],
  [
    'disagrees with its model',
    { model: { initial: 'first', step: () => 'other' } },
    /after operation 1, read gives 'second' but the model gives 'other'/,
  ],
  [
    'has a model that starts wrong',
    { model: { initial: 'x', step: (_, value) => value } },
    /before any operation, read gives 'first'/,
  ],
  ['has a promise that always throws', { promise: boom }, /the promise threw Error: boom/],
  [
    'shows what open draws',
    {
      open: ({ dir }) => `${dir}/${Math.random()}/..`,
      apply: (dir) => fs.mkdirSync(`${dir}/x`, { recursive: true }),
      read: (dir) => dir,
    },
    /at one start/,
  ],
  ['has a model that throws', { model: { initial: 'first', step: boom } }, /model.step threw.*boom/],
  ['returns a promise inside its state', { read: () => [Promise.resolve(1)] }, /holds an object \(Promise\)/],
  ['lacks read', { read: undefined }, /read is not a function/],
  ['misspells a field', { modle: {} }, /Did you mean "model"/],
  ['has operations that are no list', { operations: 'abc' }, /operations must be a list/],
  ['has too many operations', { operations: Array.from({ length: 100_001 }) }, /past the limit/],
])('a scenario that %s cannot be checked', async ([, changes, message]) => {
  const checking = check({ ...register(), ...changes }, quiet);
  await expect(checking).rejects.toMatchObject({ code: 'POWERCUT_CANNOT_CHECK' });
  await expect(checking).rejects.toThrow(message);
});

test.for<[object, RegExp]>([
  [{ faults: ['flood'] }, /Valid: power, kill, enospc, eio, lost-flush, corrupt/],
  [{ faults: [] }, /Invalid faults/],
  [{ faults: ['eio:call=mmap'] }, /Valid: create,/],
  [{ fs: 'fat' }, /Valid: posix, ext4/],
  [{ fs: { name: 'mine', guarantees: ['magic'] } }, /Valid: ordered-names/],
  [{ depth: 0 }, /whole number from 1/],
  [{ promise: 'sure' }, /Valid: durable, atomic/],
  [{ shard: '3/2' }, /Invalid shard/],
  [{ fualts: [] }, /Invalid option[^]*faults/],
])('the options %j are refused', async ([options, message]) => {
  await expect(check(register(), options)).rejects.toThrow(message);
});

test('temporary names from a counter are no nondeterminism', async () => {
  const subject = register((dir, text) => {
    const name = `t${counter++}`;
    replace(dir, name, text);
    fs.renameSync(`${dir}/${name}`, `${dir}/value`);
  });
  expect((await check(subject, { ...quiet, promise: 'atomic' })).verdict).toBe('pass');
});

test('outcomes refuses a partial answer unless asked for one', async () => {
  await expect(outcomes(list(), { states: 3 })).rejects.toThrow(/not exhaustive/);
  expect((await outcomes(list(), { states: 3, partial: true })).length).toBeGreaterThan(0);
});
