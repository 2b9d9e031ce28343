import { expect, test } from 'vitest';
import { checkCases } from './check-cases.ts';

test('every case that is not native gives its expected verdict, through the command', async () => {
  const command = [process.execPath, new URL('../../dist/cli/main.js', import.meta.url).pathname];
  const rows = await checkCases(command, new URL('.', import.meta.url).pathname);
  expect(rows).toHaveLength(13);
  expect(rows.filter(({ isExpected }) => !isExpected)).toEqual([]);
});
