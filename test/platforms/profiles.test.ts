import fs from 'node:fs';
import { createRequire } from 'node:module';
import os from 'node:os';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { check, outcomes, replay } from '../../index.ts';
import { project } from '../runtime/harness.ts';

const out = false;

function flush(name, flags) {
  const fd = fs.openSync(name, flags);
  try {
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

const saving = (save, more = {}) => ({
  setup: ({ dir }) => fs.writeFileSync(path.join(dir, 'theme'), 'light'),
  open: ({ dir }) => path.join(dir, 'theme'),
  operations: ['dark'],
  apply: save,
  read: (file) => fs.readFileSync(file, 'utf8'),
  ...more,
});

function replace(file, theme, rename: (from, to) => unknown = fs.renameSync) {
  fs.writeFileSync(`${file}.tmp`, Buffer.from(theme), { flush: true });
  return rename(`${file}.tmp`, file);
}

const flushingDirectory = saving((file, theme) => (replace(file, theme), flush(path.dirname(file), 'r')));

describe('flushing a rename', () => {
  test('the fsync of a directory cannot run on ntfs, and the refusal says what to do', async () => {
    await expect(check(flushingDirectory, { fs: 'ntfs', out })).rejects.toThrow(/EPERM.*fsync the file/s);
    expect(await check(flushingDirectory, { fs: 'apfs', out })).toMatchObject({ verdict: 'pass', exhaustive: true });
  });

  test('the fix on ntfs is to flush the renamed file, and it works only there', async () => {
    const [finding] = (
      await check(
        saving((file, theme) => replace(file, theme)),
        { fs: 'ntfs', out },
      )
    ).findings;
    expect(finding.flushes).toMatchObject([{ target: 'file', path: 'theme', after: { call: 'rename' } }]);
    expect(finding.fix).toMatch(/^open theme with 'r\+' and fsync it after the rename/);
    const fixed = saving((file, theme) => (replace(file, theme), flush(file, 'r+')));
    expect((await check(fixed, { fs: 'ntfs', out })).verdict).toBe('pass');
    expect((await check(fixed, { fs: 'apfs', out })).verdict).toBe('fail');
  });

  test('a flush of a file that was moved into a new directory keeps that too', async () => {
    const moved = (file) => path.join(`${file}s`, 'latest');
    const read = (file) => fs.existsSync(moved(file));
    const moving = saving((file) => (fs.mkdirSync(`${file}s`), fs.renameSync(file, moved(file))), { read });
    const { findings } = await check(moving, { fs: 'ntfs', faults: ['power'], out });
    expect(findings).toMatchObject([{ flushes: [{ target: 'file', path: 'themes/latest' }] }]);
  });

  test.for(['posix', 'ntfs', 'apfs'])('code that asks for the platform passes on %s', async (profile) => {
    const portable = saving((file, theme) => {
      replace(file, theme);
      if (process.platform === 'win32' && os.platform() === 'win32') flush(file, 'r+');
      else flush(path.dirname(file), 'r');
    });
    expect(await check(portable, { fs: profile, out })).toMatchObject({ verdict: 'pass', exhaustive: true });
  });

  test.for([
    ['an overwrite', (file, theme) => fs.writeFileSync(file, theme)],
    ['a removal', (file) => fs.unlinkSync(file)],
    ['a rename with no flush', (file, theme) => (fs.writeFileSync(`${file}~`, theme), fs.renameSync(`${file}~`, file))],
  ])('no fix for %s on ntfs flushes a directory', async ([, save]) => {
    const read = (file) => fs.existsSync(file) && fs.readFileSync(file, 'utf8');
    const { findings } = await check(saving(save, { read }), { fs: 'ntfs', out });
    expect(findings).not.toEqual([]);
    for (const { fix } of findings) expect(fix).not.toMatch(/directory|symbolic/);
  });
});

describe('marks', () => {
  const marksOf = async (scenario, options = {}) => {
    const [{ profiles, documentedProfiles }] = (await check(scenario, { out, faults: ['power'], ...options })).findings;
    return { ext4: profiles.ext4, ...documentedProfiles };
  };

  test('follow the branch that each system takes', async () => {
    const windowsOnly = saving(
      (file, theme) => (replace(file, theme), process.platform === 'win32' && flush(file, 'r+')),
    );
    expect(await marksOf(windowsOnly)).toEqual({ ext4: true, ntfs: false, apfs: true });
    const synchronous = saving((file) => fs.writeFileSync(file, 'sepia', { flag: 'rs+' }));
    expect(await marksOf(synchronous, { fs: 'ntfs' })).toEqual({ ext4: false, ntfs: true, apfs: true });
  });

  test('are open where the subject cannot run', async () => {
    const unflushed = saving((file, theme) => (fs.writeFileSync(file, theme), flush(path.dirname(file), 'r')));
    expect(await marksOf(unflushed)).toEqual({ ext4: true, ntfs: null, apfs: true });
  });
});

describe('a busy file', () => {
  const retrying = (attempts, wait) =>
    saving(
      (file, theme) =>
        replace(file, theme, async (from, to) => {
          for (let attempt = 0; attempt < attempts; attempt++) {
            try {
              return fs.renameSync(from, to);
            } catch (error) {
              if (error.code !== 'EPERM' && error.code !== 'EBUSY') throw error;
              await new Promise((resolve) => setTimeout(resolve, wait));
            }
          }
          fs.unlinkSync(to);
          fs.renameSync(from, to);
        }),
      { promise: 'atomic' },
    );

  test('outlasts quick retries, and the finding replays', async ({ onTestFinished }) => {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'busy-'));
    onTestFinished(() => fs.rmSync(folder, { recursive: true }));
    const [finding] = (await check(retrying(3, 10), { fs: 'ntfs', out: folder })).findings;
    expect(finding.history).toContainEqual(expect.objectContaining({ call: 'rename', detail: 'EPERM' }));
    expect((await replay(finding.replay, retrying(3, 10))).replayed).toBe('reproduced');
  });

  test('yields to patient ones, and does not happen on Linux', async () => {
    expect((await check(retrying(3, 2000), { fs: 'ntfs', out })).verdict).toBe('pass');
    expect((await check(retrying(3, 10), { fs: 'ext4', out })).verdict).toBe('pass');
  });
});

describe('names that ignore case', () => {
  const listings = async (apply, profile = 'apfs') => {
    const read = (file) => fs.readdirSync(path.dirname(file)).join();
    const seen = await outcomes(saving(apply, { read }), { fs: profile, faults: ['power'] });
    return [...new Set(seen.map(({ state }) => state))].sort();
  };
  const upper = (file) => file.replace(/theme$/, 'THEME');

  test('keep their spelling when written, and change it when renamed', async () => {
    expect(await listings((file) => fs.writeFileSync(upper(file), 'x'))).toEqual(['theme']);
    expect(await listings((file) => fs.writeFileSync(upper(file), 'x'), 'posix')).toEqual(['THEME,theme', 'theme']);
    expect(await listings((file) => fs.renameSync(file, upper(file)))).toEqual(['THEME', 'theme']);
  });

  test('never show twice after a power cut', async () => {
    const remake = (file) => (fs.unlinkSync(file), fs.writeFileSync(upper(file), 'x'));
    expect(await listings(remake)).toEqual(['', 'THEME', 'theme']);
  });
});

test("a package that is told the host's platform is named", async ({ onTestFinished }) => {
  const root = fs.mkdtempSync(path.join(os.tmpdir(), 'platform-'));
  onTestFinished(() => fs.rmSync(root, { recursive: true }));
  fs.mkdirSync(path.join(root, 'node_modules'));
  fs.writeFileSync(path.join(root, 'node_modules/picks-addon.js'), 'module.exports = () => process.platform;');
  const ask = createRequire(path.join(root, 'main.js'))('picks-addon');
  const told = new Set();
  const profile = process.platform === 'win32' ? 'apfs' : 'ntfs';
  const asking = saving((file, theme) => (told.add(ask()), replace(file, theme)), { promise: 'atomic' });
  const report = await check(asking, { fs: profile, out });
  expect([...told]).toEqual([process.platform]);
  expect(report.unexplored).toMatchObject([{ code: 'other-platform', text: expect.stringContaining('picks-addon') }]);
});

test('with a home, ntfs has the variables that name its folders', async () => {
  const inAppData = () => path.join(process.env.APPDATA, 'theme');
  const setup = () => (fs.mkdirSync(process.env.APPDATA, { recursive: true }), fs.writeFileSync(inAppData(), 'light'));
  const overwriting = saving((file, theme) => fs.writeFileSync(file, theme), { home: true, setup, open: inAppData });
  const [finding] = (await check(overwriting, { fs: 'ntfs', faults: ['kill'], out })).findings;
  expect(finding.fix).toContain('~/AppData/Roaming/theme');
});

test('a platform that is imported by name is that of the profile too', async () => {
  const url = project({
    'main.mjs': `import fs from 'node:fs'; import { platform } from 'node:process';
      export default { faults: ['kill'], open: ({ dir }) => dir, operations: [1],
        apply: (dir) => fs.mkdirSync(dir + '/' + platform), read: (dir) => fs.readdirSync(dir).join() }`,
  });
  expect((await outcomes(url, { fs: 'apfs' })).at(-1).state).toBe('darwin');
});
