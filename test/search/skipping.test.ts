// After a crash, a caller may give up the operation that was in flight and go on to the next.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { check } from '../../index.ts';
import { flush, list, quiet, register, replace } from './subjects.ts';

const { O_CREAT, O_WRONLY, O_TRUNC } = fs.constants;
const options = { ...quiet, faults: ['kill', 'power'], depth: 1 } as const;
const load = (dir, name = 'value') => JSON.parse(fs.readFileSync(`${dir}/${name}`, 'utf8'));

const saving = (flag: number) => ({
  ...register((dir, text) => {
    fs.writeFileSync(`${dir}/tmp`, text, { flag, flush: true });
    fs.renameSync(`${dir}/tmp`, `${dir}/value`);
    flush(dir);
  }),
  operations: ['a long value', 's'],
});

test.for([undefined, { initial: 'first', step: (_, value) => value }])(
  'a leftover that only another write brings out is found, with model %j',
  async (model) => {
    const { findings } = await check({ ...saving(O_CREAT | O_WRONLY), model }, options);
    expect(findings).toMatchObject([{ kind: 'unrecoverable', pattern: 'leftover file' }]);
    expect(findings[0].history.at(-1)).toEqual({ type: 'follow-up', text: '"s"' });
    const twin = await check({ ...saving(O_CREAT | O_WRONLY | O_TRUNC), model }, options);
    expect(twin).toMatchObject({ verdict: 'pass', exhaustive: true });
  },
);

test('and under `atomic`, where the state is also an earlier one', async () => {
  const scenario = { ...saving(O_CREAT | O_WRONLY), operations: ['other', 'first', 'azure', 's'] };
  expect((await check(scenario, { ...quiet, faults: ['kill'], promise: 'atomic' })).verdict).toBe('fail');
});

const appending = { initial: [], step: (items, item) => [...items, item] };
const numbered = { ...list(), operations: [0, 1, 2] };

test.for<[string, object]>([
  [
    'the subject refuses to leave one out',
    {
      ...list((items, item) => {
        if (item !== items.length) throw new Error('out of turn');
        return [...items, item];
      }),
      operations: [0, 1, 2],
      model: appending,
    },
  ],
  [
    'the model holds only for operations in turn',
    { ...list((items, item) => [...Array(item + 1).keys()]), operations: [0, 1, 2], model: appending },
  ],
  [
    'any restart stops at a gap',
    {
      ...numbered,
      open: ({ dir }) => ({ dir, items: load(dir).filter((item, place) => item === place) }),
      apply: ({ dir, items }, item) => (items.push(item), replace(dir, 'value', JSON.stringify(items))),
      read: ({ items }) => items,
    },
  ],
  [
    'the next operation finishes the abandoned one',
    {
      ...numbered,
      setup: ({ dir }) => ['value', 'intents'].forEach((name) => fs.writeFileSync(`${dir}/${name}`, '[]')),
      apply(dir, item) {
        const items = JSON.stringify([...new Set([...load(dir, 'intents'), item])]);
        replace(dir, 'intents', items);
        replace(dir, 'value', items);
      },
    },
  ],
])('no alarm when %s', async ([, scenario]) => {
  expect(await check(scenario as never, options)).toMatchObject({ verdict: 'pass', exhaustive: true });
});
