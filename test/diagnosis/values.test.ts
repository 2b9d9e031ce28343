import fs from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { check, replay } from '../../index.ts';
import { scratch } from '../scale/command.ts';
import { replace } from '../search/subjects.ts';

/** Flushes the directory, except for what `isForgotten` picks. */
const saving = (values, isForgotten) => ({
  faults: ['power'],
  runs: 3,
  setup: ({ dir }) => fs.writeFileSync(`${dir}/value`, 'first'),
  open: ({ dir }) => dir,
  operations: fc.array(values, { minLength: 3, maxLength: 5 }),
  apply: (dir, value) => replace(dir, 'value', `${value.note} ${value.count}`, { names: !isForgotten(value) }),
  read: (dir) => fs.readFileSync(`${dir}/value`, 'utf8'),
});

const applied = ({ history }) => history.filter(({ type }) => type === 'apply').map(({ text }) => text);

test.for([
  ['that JSON holds', fc.integer({ min: 0, max: 100_000 }), '1000'],
  ['that it does not', fc.bigInt({ min: 0n, max: 100_000n }), '1000n'],
])('generated values %s are shrunk, and replayed', async ([, counts, least]) => {
  const values = fc.record({ note: fc.string(), count: counts });
  const subject = saving(values, ({ count }) => count >= 1000);
  const [finding] = (await check(subject, { out: scratch() })).findings;
  expect(applied(finding)).toEqual([`{note: "", count: ${least as string}}`]);
  expect(await replay(finding.replay, subject)).toMatchObject({
    replayed: 'reproduced',
    findings: [{ id: finding.id, history: finding.history }],
  });
});
