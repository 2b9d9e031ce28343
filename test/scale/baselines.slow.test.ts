// A baseline must not let a search that looked no further than its accepted findings pass.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { check } from '../../index.ts';
import { powercut, scratch, subject } from './command.ts';

const accept = (cwd: string, name: string) =>
  powercut(cwd, ['check', subject(name).href, '--baseline', 'b.json', '--update-baseline']);

async function shardFiles(cwd: string, count: number, options: object) {
  const files = Array.from({ length: count }, (_, at) => `${at + 1}.json`);
  for (const [at, file] of files.entries()) {
    const report = await check(subject('twoFolders'), { ...options, out: false, shard: `${at + 1}/${count}` });
    writeFileSync(join(cwd, file), JSON.stringify(report));
  }
  return files;
}

test('shards name causes as the whole does, and merge refuses one that stopped at a finding', async () => {
  const cwd = scratch();
  await accept(cwd, 'twoFolders');
  const merge = (files: string[]) => powercut(cwd, ['merge', ...files, '--baseline', 'b.json']);
  expect((await merge(await shardFiles(cwd, 5, { baseline: join(cwd, 'b.json') }))).status).toBe(0);
  expect(await merge(await shardFiles(cwd, 2, { first: true }))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('same --baseline'),
  });
});

test('an update from shards that looked for one symptom drops nothing', async () => {
  const cwd = scratch();
  await accept(cwd, 'twoFolders');
  const before = readFileSync(join(cwd, 'b.json'), 'utf8');
  const files = await shardFiles(cwd, 2, { symptom: 'zeros' });
  expect((await powercut(cwd, ['merge', ...files, '--baseline', 'b.json', '--update-baseline'])).status).toBe(0);
  expect(readFileSync(join(cwd, 'b.json'), 'utf8')).toBe(before);
});

test.for(['merge', 'replay'])('%s leaves no passing JUnit file when it cannot read its input', async (command) => {
  const cwd = scratch();
  expect((await powercut(cwd, [command, 'missing.json', '--junit', 'j.xml'])).status).toBe(2);
  expect(existsSync(join(cwd, 'j.xml')) && readFileSync(join(cwd, 'j.xml'), 'utf8')).toContain('<error');
});
