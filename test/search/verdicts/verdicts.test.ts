import { expect, test } from 'vitest';
import { checkEqualsReference } from './check-equals-reference.ts';

test('check gives the verdict of a brute force on three random designs', async () => {
  expect(new Set(await checkEqualsReference(4, 3))).toEqual(new Set(['pass', 'fail']));
});
