import { expect, test } from 'vitest';
import { clientKit } from './kit.ts';

test('real libraries do the same work on both disks', async () => {
  const { newlyFailing, nowMatching, names, summary } = await clientKit({});
  console.log(summary);
  expect(newlyFailing.join('\n')).toBe('');
  expect(nowMatching).toEqual([]);
  expect([...names]).toEqual(
    expect.arrayContaining(['fs-extra', 'graceful-fs', 'tar', 'glob', 'rimraf', 'proper-lockfile', 'nedb']),
  );
});

test('a planted regression is reported by the client that it breaks', async () => {
  const plant = new URL('fixtures/rename-keeps-source.ts', import.meta.url);
  const { newlyFailing } = await clientKit({ matching: '^(fs-extra|glob)$' }, { plant });
  expect(newlyFailing).toEqual([expect.stringMatching(/^fs-extra \(client\)/)]);
});
