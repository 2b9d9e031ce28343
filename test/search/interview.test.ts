import { expect, test } from 'vitest';
import { ROOT } from '../../faults/disk/view.ts';
import { Interview } from '../../histories/run/interview.ts';
import { Memo, recall } from '../../histories/run/memo.ts';

const HUNG = { step: 'open', hung: true, text: 'open spins for ever' } as const;

function polling(memo: Memo, polls: number, result = HUNG as object) {
  const interview = new Interview({ lookup: () => undefined }, memo, memo.root(2, 0), true);
  for (let poll = 0; poll < polls; poll++) interview.lookup(ROOT, 'lock');
  return interview.conclude(result).result;
}

test('a hang that is cut off sooner or later than before is still deterministic, and a return is not', () => {
  const memo = new Memo();
  expect([50, 20, 80].map((polls) => polling(memo, polls))).toEqual([HUNG, HUNG, HUNG]);
  expect(() => polling(memo, 20, { key: '1', value: 1 })).toThrow(/not deterministic/);
});

test('the memo does not grow with a spin', () => {
  const memo = new Memo();
  polling(memo, 100_000);
  const asked: string[] = [];
  expect(recall(memo.root(2, 0), { lookup: (_, name) => void asked.push(name) }).result).toBe(HUNG);
  expect(asked.length).toBeLessThan(20_000);
});

test('a recalled answer is used only for the question that it answers', () => {
  const memo = new Memo();
  const file = (id: number) => ({ id, kind: 'file' });
  const asked: string[] = [];
  const viewOf = (ids: Record<string, number>) => ({ lookup: (_, name) => (asked.push(name), file(ids[name])) });
  const first = new Interview(viewOf({ a: 10, b: 11, c: 12 }), memo, memo.root(2, 0), false);
  for (const name of ['a', 'b', 'c']) first.lookup(ROOT, name);
  first.conclude({ key: '1', value: 1 });

  const view = viewOf({ a: 10, b: 11, c: 13, other: 14 });
  const answers = [];
  expect(recall(memo.root(2, 0), view, answers)).toBeUndefined();
  asked.length = 0;
  const second = new Interview(view, memo, memo.root(2, 0), false, answers);
  expect(['a', 'other', 'c'].map((name) => second.lookup(ROOT, name).id)).toEqual([10, 14, 13]);
  expect(asked).toEqual(['other', 'c']);
});
