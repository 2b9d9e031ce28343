import { expect, test } from 'vitest';
import { replacedTokens, tokensOf } from '../../model/tokens.ts';

const replacedIn = (seen, learned, twin) => replacedTokens(tokensOf(seen), tokensOf(learned), tokensOf(twin));
const [ID, TWIN, OTHER] = ['9f3c71e2d4b8', '27d1be64c9f3', 'c41e88b7f26d'];

test.for<[string, (id: string) => unknown]>([
  ['a field', (id) => ({ id, name: 'colour' })],
  ['a key', (id) => new Map([[id, 1]])],
  ['part of a text', (id) => `{"id":"${id}"}\n`],
])('a volatile value may be %s', ([, around]) => {
  expect(replacedIn(around(OTHER), around(ID), around(TWIN))).toEqual([OTHER]);
});

test.for([
  ['cut short', '9f3c71e2d4b'],
  ['ending in zeros', '9f3c71e2d400'],
  ['beginning with zeros', '00000000d4b8'],
  ['ending in garbage', '9f3ca5a5a5a5'],
  ['blank', '000000000000'],
  ['with a NUL', '9f3c71\0\0d4b8'],
  ['doubled', ID + ID],
])('a volatile value that is %s is damage', ([, seen]) => {
  expect(replacedIn(seen, ID, TWIN)).toBeUndefined();
});

test('nothing else may differ', () => {
  expect(replacedIn([OTHER, 'colour'], [ID, 'flavor'], [TWIN, 'flavor'])).toBeUndefined();
  expect(replacedIn([OTHER, TWIN], [ID, ID], [TWIN, TWIN])).toBeUndefined();
  expect(replacedIn(OTHER.repeat(10), ID.repeat(10), TWIN.repeat(10))).toBeUndefined();
  expect(replacedIn(Buffer.from(OTHER), Buffer.from(ID), Buffer.from(TWIN))).toBeUndefined();
});
