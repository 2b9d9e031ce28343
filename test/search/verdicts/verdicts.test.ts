import { expect, test } from 'vitest';
import { checkEqualsReference } from './check-equals-reference.ts';

test('check gives the verdict of a brute force on a few random designs', async () => {
  expect(new Set(await checkEqualsReference(1, 5))).toEqual(new Set(['pass', 'fail']));
});
