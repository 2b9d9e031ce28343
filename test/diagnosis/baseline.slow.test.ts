import fs from 'node:fs';
import { expect, test } from 'vitest';
import { accepting, withBaseline, writeBaseline } from '../../formats/baseline.ts';
import { check } from '../../index.ts';
import { scratch } from '../scale/command.ts';
import { flush } from '../search/subjects.ts';

/** Replaces each file in turn, and makes the mistake for those in `faulty`. */
const saving = (mistake, names, faulty, { suffix = '.tmp', isSetUp = true } = {}) => ({
  name: 's',
  faults: [mistake === 'swallows' ? 'enospc' : 'power'],
  setup: ({ dir }) => isSetUp && names.forEach((name) => fs.writeFileSync(`${dir}/${name}`, 'old')),
  open: ({ dir }) => dir,
  operations: names,
  apply(dir, name) {
    const makes = (it) => mistake === it && faulty.includes(name);
    try {
      fs.writeFileSync(`${dir}/${name}${suffix}`, 'new', { flush: !makes('leaves data') });
      fs.renameSync(`${dir}/${name}${suffix}`, `${dir}/${name}`);
      if (!makes('leaves names')) flush(dir);
    } catch (error) {
      if (!makes('swallows')) throw error;
    }
  },
  read: (dir) => names.map((name) => fs.existsSync(`${dir}/${name}`) && fs.readFileSync(`${dir}/${name}`, 'utf8')),
});

function reportOf(subject) {
  const baseline = `${scratch()}/empty.json`;
  writeBaseline(baseline, []);
  return check(subject, { out: false, baseline });
}

const entriesFor = async (subject) => accepting([], await reportOf(subject), true);
const judged = async (subject, entries) => withBaseline(await reportOf(subject), entries);

test.for([
  ['swallows', ['theme', 'ledger'], {}],
  ['leaves names', ['theme', 'ledger'], {}],
  ['leaves data', ['data1', 'data2'], { isSetUp: false }],
])('a subject that %s in one of %s is not accepted for the other', async ([mistake, names, options]) => {
  const entries = await entriesFor(saving(mistake, names, [names[0]], options));
  expect(entries[0].limitedTo).toEqual([names[0]]);
  const both = await reportOf(saving(mistake, names, names, options));
  expect(withBaseline(both, entries)).toMatchObject({ verdict: 'fail' });
  const fresh = withBaseline(both, entries).findings.filter(({ accepted }) => !accepted);
  for (const { newPaths } of fresh) expect(newPaths).toEqual([names[1]]);
  expect(withBaseline(both, accepting(entries, both, true)).verdict).toBe('pass');
  const asReleased = entries.map((entry) => ({ ...entry, limitedTo: undefined, lastingId: undefined }));
  expect(withBaseline(both, asReleased).verdict).toBe('pass');
});

test('another temporary name is no new finding', async () => {
  const entries = await entriesFor(saving('leaves data', ['a'], ['a']));
  expect(await judged(saving('leaves data', ['a'], ['a'], { suffix: '.staged' }), entries)).toMatchObject({
    verdict: 'pass',
    staleBaseline: [],
  });
});

test('nor is one more file whose name counts up', async () => {
  const counting = (operations) => ({
    name: 's',
    faults: ['power'],
    open: ({ dir }) => dir,
    operations,
    apply: (dir) => fs.mkdirSync(`${dir}/entry-${fs.readdirSync(dir).length}`),
    read: (dir) => fs.readdirSync(dir).length,
  });
  const entries = await entriesFor(counting([1]));
  expect(entries).toMatchObject([{ limitedTo: ['entry-#'] }]);
  expect((await judged(counting([1, 2]), entries)).verdict).toBe('pass');
});
