import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { expect, test } from 'vitest';

test('references taken at import reach the disk, and each effect names the line that made it', () => {
  const args = ['--import', 'tsx', '--import', './register.ts', 'test/fs/fixtures/styles.mjs'];
  const [withSites, without] = JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' }));
  expect(without.filter(({ call }) => call === 'write').map(({ path }) => path)).toEqual(
    'sync callback promise handle stream graceful graceful-stream named named-promise namespace'.split(' '),
  );
  expect(without.filter(({ site }) => site)).toEqual([]);
  expect(withSites).toHaveLength(without.length);
  for (const { path, site } of withSites) {
    expect(site, path).toMatch(/^test\/fs\/fixtures\/styles\.[cm]js:\d+$/);
    const [file, line] = site.split(':');
    expect(fs.readFileSync(file, 'utf8').split('\n')[line - 1].split('// ')[1]).toBe(path);
  }
});
