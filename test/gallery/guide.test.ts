import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { page } from './tables.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const blocks = (language) =>
  Array.from(
    page('from-symptom-to-test.md').matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms')),
    ([, text]) => text,
  );

test('the guide works as written, on the built package', () => {
  const cwd = mkdtempSync(`${tmpdir()}/powercut-guide-`);
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  mkdirSync(`${cwd}/node_modules`);
  symlinkSync(ROOT, `${cwd}/node_modules/powercut`);
  const write = (code) => writeFileSync(`${cwd}/${/^\/\/ (.*)/.exec(code)[1]}`, code);
  const env = { ...process.env, NO_COLOR: '1', FORCE_COLOR: undefined };
  const node = (...words) => spawnSync(process.execPath, words, { cwd, env, encoding: 'utf8' });
  const run = (line) => node(`${ROOT}/dist/cli/main.js`, ...line.trim().split(' ').slice(2));
  const [reported, scenario, fixed, regression] = blocks('js');
  const [search, replay] = blocks('sh');

  [reported, scenario, regression].forEach(write);
  expect(run(search)).toMatchObject({ status: 1, stdout: expect.stringContaining(blocks('text')[0]) });
  expect(run(replay).status).toBe(1);
  expect(readFileSync(`${cwd}/crashed/context.json`, 'utf8')).toBe('');
  const failed = node('context.test.mjs');
  expect(failed).toMatchObject({ status: 1, stdout: expect.stringContaining('fsync the directory after the rename') });

  write(fixed);
  expect(run(replay.replace(' --export crashed', '')).status).toBe(0);
  expect(node('context.test.mjs').status).toBe(0);
});
