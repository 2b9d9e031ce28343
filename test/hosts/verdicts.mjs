// node test/hosts/verdicts.mjs [FILE]
// Holds the command to the same results on any system, and writes them to FILE for comparing two. It needs only Node,
// write-file-atomic, and powercut built or installed.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const main = fileURLToPath(new URL('dist/cli/main.js', import.meta.resolve('powercut/package.json')));
const here = (name) => path.join(import.meta.dirname, name);
const scratch = fs.realpathSync.native(fs.mkdtempSync(path.join(os.tmpdir(), 'powercut hosts é-')));
const readme = fs.readFileSync(here('../../README.md'), 'utf8').replaceAll('\r\n', '\n');
const lastBlock = (info) => readme.split(`\`\`\`${info}\n`).at(-1).split('```')[0];
const results = {};

function powercut(status, cwd, ...words) {
  const result = spawnSync(process.execPath, [main, ...words], { cwd, encoding: 'utf8', maxBuffer: 2 ** 26 });
  const printed = result.stdout + result.stderr;
  assert.equal(result.status, status, `powercut ${words.join(' ')}\n${printed}`);
  console.log(`ok: powercut ${words.join(' ')}`);
  return result.stdout || printed;
}

/** With no `site` it must pass. The bound that counts is on states, so a slow host searches and explains as much as a fast one. */
function check(site, ...words) {
  const printed = powercut(
    site ? 1 : 0,
    here('fixtures'),
    words.shift(),
    '--json',
    '--no-out',
    '--states',
    '50000',
    '--budget',
    '1200',
    ...words,
  );
  const { exhaustive, findings } = JSON.parse(printed);
  if (site) assert.match(JSON.stringify(findings), site);
  const causes = findings.map(({ id, kind, profiles, documentedProfiles }) => ({
    id,
    kind,
    profiles,
    documentedProfiles,
  }));
  results[words.join(' ').replaceAll(path.sep, '/')] = { exhaustive, causes };
}

try {
  fs.writeFileSync(path.join(scratch, 'settings.crash.mjs'), lastBlock('js file=settings.crash.mjs'));
  const output = lastBlock('text output');
  assert.equal(powercut(1, scratch, 'check').slice(0, output.length), output);
  powercut(1, scratch, 'replay', '.powercut/settings-lost.json', '--export', 'crashed');
  assert.equal(fs.readFileSync(path.join(scratch, 'crashed', 's.json'), 'utf8'), '"light"');
  powercut(0, scratch, 'init', 'starter');
  for (const profile of ['posix', 'ntfs', 'apfs']) powercut(0, scratch, 'check', 'starter.crash.mjs', '--fs', profile);

  check(null, 'check', 'store');
  check(null, 'check', 'paths.cjs');
  check(null, 'check', 'litmus/o-sync');
  check(/./, 'check', 'litmus/o-sync', '--fs', 'ntfs');
  check(/write-file-atomic\/lib\/index\.js:142/, 'check', '../../cases/write-file-atomic.mjs');
  check(/"electron\/main\.ts:15"/, 'check', 'electron/app.mjs', '--alias', 'electron=./electron/stub.mjs');
  check(/"nest\/notes\.service\.ts:8"/, 'check', 'nest/app.ts', '--workers', '2');
  check(/"decorated\.ts:9"/, 'check', 'decorated.ts');
  check(/"two-processes\.mjs:15"/, 'check', 'two-processes.mjs');
  check(/"home\.cjs:10"/, 'check', 'home.cjs');
  assert.equal(fs.existsSync(path.join(os.homedir(), '.powercut-hosts')), false);
  const list = path.join('data', 'list.json');
  check(/"append\.cjs:8"/, 'run', '--setup', `node append.cjs ${list} milk`, '--', 'node', 'append.cjs', list, 'eggs');
  assert.equal(fs.existsSync(here('fixtures/data')), false);
  assert.match(powercut(2, here('fixtures'), 'check', 'spins.mjs', '--timeout', '1'), /at spins\.mjs:\d/);

  if (process.platform !== 'linux') {
    assert.match(powercut(2, here('fixtures'), 'check', 'native.mjs'), /needs Linux/);
    assert.match(powercut(2, scratch, 'run', '--', 'gzip', 'notes'), /needs Linux/);
    assert.match(powercut(2, scratch, 'confirm', '.powercut/settings-lost.json', '--fs', 'ext4'), /needs Linux/);
  }
  if (process.platform === 'win32') assert.match(powercut(1, scratch, 'store', 'init', 'graph'), /This is Windows/);
  if (process.argv[2]) fs.writeFileSync(process.argv[2], JSON.stringify(results));
} finally {
  fs.rmSync(scratch, { recursive: true });
}
