import { mkdirSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MAIN, project } from './support.ts';

const PRELUDE = `import assert from 'node:assert';
import fs from 'node:fs';
import os from 'node:os';
const flush = (path) => { const fd = fs.openSync(path); fs.fsyncSync(fd); fs.closeSync(fd); };
const replace = (file, text) => {
  fs.writeFileSync(file + '.tmp', text, { flush: true });
  fs.renameSync(file + '.tmp', file);
  flush(file.replace(/[^/]*$/, ''));
};`;

function settings({ top = '', file = "os.homedir() + '/.theme'", save = 'replace(file, theme)', extra = '' }) {
  return `${PRELUDE}
${top}
const file = ${file};
export default {
  faults: ['power'],
  open: ({ dir }) => dir,
  operations: ['dark'],
  apply(dir, theme) { ${save}; },
  read: () => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : 'light'),
  ${extra}
};`;
}

/** The real home holds a theme, which the subject must neither see nor change. */
function atHome(scenario: string) {
  const place = project({ 'work/s.mjs': scenario, 'home/.theme': 'real' });
  const [HOME, TMPDIR] = [join(place.dir, 'home'), join(place.dir, 'temporary')];
  mkdirSync(TMPDIR);
  const run = async (...args: string[]) => {
    const line = ['-c', 'cd work && exec "$@"', 'sh', process.execPath, MAIN, ...args];
    const result = await place.launch('sh', line, { HOME, TMPDIR, REAL_HOME: HOME }).ended;
    expect([readdirSync(HOME), place.read('home/.theme')]).toEqual([['.theme'], 'real']);
    return result;
  };
  return { ...place, run };
}

test('a write at home switches the simulated one on, in workers and in the replay file too', async () => {
  const { run, read } = atHome(settings({ save: 'fs.writeFileSync(file, theme)' }));
  const report = JSON.parse((await run('check', 's.mjs', '--json', '--workers', '2')).out);
  expect(report.warnings.join()).toMatch(/about to write to .*home\/\.theme/);
  const [finding] = report.findings;
  expect(finding.history).toContainEqual(expect.objectContaining({ call: 'create', path: '~/.theme' }));
  expect(JSON.parse(read(`work/${finding.replay}`)).home).toBe(true);
  expect(JSON.parse((await run('replay', finding.replay, '--json')).out).replayed).toBe('reproduced');
});

test.each([
  [
    'as the module loads',
    { top: 'fs.mkdirSync(process.env.XDG_CONFIG_HOME ?? os.homedir() + "/.config", { recursive: true });' },
  ],
  ['by the real path', { file: "process.env.REAL_HOME + '/.theme'" }],
  ['with its error swallowed', { save: 'try { replace(file, theme); } catch {}' }],
])('a careful write at home passes: %s', async (_, parts) => {
  const { status, out } = await atHome(settings(parts)).run('check', 's.mjs');
  expect([status, out]).toEqual([0, expect.stringContaining('started over with a simulated home')]);
});

test.each([
  'fs.fchmodSync(fs.openSync(os.homedir()), 0o750)',
  'await new Promise((done) => fs.open(os.homedir(), (_, fd) => fs.futimes(fd, 1, 1, done)))',
  'await fs.promises.open(os.homedir()).then((handle) => handle.utimes(1, 1).finally(() => handle.close()))',
])('a change through a descriptor that only reads does not reach the real home: %s', async (change) => {
  const scenario = settings({ extra: `async setup() { ${change}; }` });
  const { run, dir } = atHome(scenario);
  const before = statSync(join(dir, 'home'));
  expect((await run('check', 's.mjs')).out).toContain('started over with a simulated home');
  expect(statSync(join(dir, 'home'))).toMatchObject({ mode: before.mode, mtimeMs: before.mtimeMs });
});

test('a link into the real home is refused', async () => {
  const { run, dir } = atHome(settings({ file: "'link/.theme'" }));
  symlinkSync('../home', join(dir, 'work/link'));
  const { status, err } = await run('check', 's.mjs');
  expect([status, err]).toEqual([2, expect.stringContaining('in the real home folder')]);
});

test('the temporary folder is another device, whose flushes commit nothing of the first', async () => {
  const save = `
    const staged = os.tmpdir() + '/t';
    assert.deepEqual([fs.readdirSync(os.homedir()), os.userInfo().homedir], [[], process.env.HOME]);
    fs.writeFileSync(staged, theme);
    assert.notEqual(fs.statSync(staged).dev, fs.statSync(dir).dev);
    for (const call of [fs.renameSync, fs.linkSync]) assert.throws(() => call(staged, file), { code: 'EXDEV' });
    fs.writeFileSync(dir + '/t', theme, { flush: true });
    fs.renameSync(dir + '/t', file);
    fs.unlinkSync(staged);
    flush(os.tmpdir())`;
  const { run } = atHome(settings({ save, extra: 'home: true' }));
  const report = JSON.parse((await run('check', 's.mjs', '--json', '--fs', 'ext4')).out);
  expect([report.warnings, report.findings[0].kind]).toEqual([[], 'lost']);
});
