import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test, vi } from 'vitest';
import { writeExecScenario } from '../../cli/exec-scenario.ts';
import type * as confirming from '../../api/confirm/confirm.ts';
import { built } from '../native/known.ts';
import { needs } from '../needs.ts';
import { loopFiles, needsKernel } from './support.ts';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const out = fs.mkdtempSync(`${tmpdir()}/powercut-confirm-`);
afterAll(() => fs.rmSync(out, { recursive: true }));

// The built package is ready, while the source would have to be compiled first.
const { confirm }: typeof confirming = await import(new URL('../../dist/api/confirm/confirm.js', import.meta.url).href);

async function findingsOf(module: string, options = {}) {
  const url = new URL(module.startsWith('#') ? `fixtures/scenarios.mjs${module}` : module, import.meta.url);
  return (await built.check(url, { faults: ['power'], out: fs.mkdtempSync(`${out}/`), ...options })).findings;
}

async function replayOf(module: string, kind: string, options = {}) {
  return (await findingsOf(module, options)).find((finding) => finding.kind === kind)!.replay!;
}

const posixOnly = await replayOf('#posixOnly', 'lost');

const command = (args: string[], env = process.env) =>
  spawnSync(process.execPath, [MAIN, 'confirm', ...args], { encoding: 'utf8', env });

test("write-file-atomic's lost write is confirmed", async (context) => {
  needsKernel(context);
  const { status, stdout } = command([await replayOf('../cases/write-file-atomic.mjs', 'lost'), '--fs', 'ext4']);
  expect(stdout).toMatch(/confirmed on Linux \S+, ext4/);
  expect(stdout).toContain('read "first"');
  expect(status).toBe(1);
});

test("lowdb's unreadable file is confirmed", async (context) => {
  needsKernel(context);
  const { status, stdout } = command([await replayOf('../cases/lowdb.mjs', 'unrecoverable'), '--fs', 'xfs', '--json']);
  const { confirmed, seen } = JSON.parse(stdout);
  expect([status, confirmed, seen.actual]).toEqual([1, true, expect.stringContaining('SyntaxError')]);
  expect(seen.disk).toMatchObject([{ path: 'db.json', size: 0 }]);
});

test('a finding that only posix allows is not confirmed', async (context) => {
  needsKernel(context);
  const { status, stdout } = command([posixOnly, '--fs', 'ext4', '--tries', '4']);
  expect(stdout).toContain('not seen in 4 tries');
  expect(status).toBe(0);

  const ordered = await confirm(await replayOf('#orderedNames', 'partial'), undefined, { fs: 'xfs', tries: 4 });
  expect(ordered).toMatchObject({ confirmed: false, predicted: false, tries: 4, otherKinds: [] });
});

test('a finding is not confirmed by another bug of its kind', async (context) => {
  needsKernel(context);
  const { replay } = (await findingsOf('#oneOfTwoCauses')).find(({ profiles }) => profiles.ext4 === false)!;
  const withAnother = new URL('fixtures/scenarios.mjs#twoCauses', import.meta.url);
  const result = await confirm(replay!, withAnother, { fs: 'ext4', tries: 4 });
  expect(result).toMatchObject({ confirmed: false, predicted: false });
});

test('a native program is aimed at, though its temporary names vary', async (context) => {
  needsKernel(context);
  needs(context, 'strace');
  const steps = ['t=$(mktemp XXXXXXXX) && echo new > $t && mv $t f && sync .'];
  const replay = await replayOf(writeExecScenario({ setup: 'echo old > f', steps, read: 'cat f' }, out), 'partial', {
    first: true,
  });
  expect(await confirm(replay, undefined, { fs: 'xfs', tries: 8 })).toMatchObject({ confirmed: true, predicted: true });
});

test('single pages are written back where the finding needs it', async (context) => {
  needsKernel(context);
  const { seen } = await confirm(await replayOf('#holes', 'partial'), undefined, { fs: 'ext4', tries: 20 });
  expect(seen!.history).toContainEqual({ type: 'provoked', text: 'writeback of page 1' });
});

test('a kill keeps the page cache, and a later power cut takes it', async (context) => {
  needsKernel(context);
  const replay = await replayOf('#twoCrashes', 'lost', { faults: ['kill', 'power'], depth: 2 });
  const { seen } = await confirm(replay, undefined, { fs: 'btrfs', tries: 5 });
  expect(seen!.history.filter(({ type }) => type === 'crash')).toMatchObject([{ text: 'kill' }, { text: 'power cut' }]);
});

test('the follow-up runs on what a kill left', async (context) => {
  needsKernel(context);
  const replay = await replayOf('#leftover', 'unrecoverable', { faults: ['kill'] });
  const { seen } = await confirm(replay, undefined, { fs: 'ext4-writeback', tries: 1 });
  expect(seen).toMatchObject({ followUp: ['"a"'], actual: expect.stringContaining('EEXIST') });
});

test.for(['SIGKILL', 'SIGINT'] as const)('%s leaves no mount and no loop device', async (signal, context) => {
  needsKernel(context);
  // The store's tests mount images of their own meanwhile.
  const mountsNow = () => fs.readFileSync('/proc/self/mountinfo', 'utf8').replaceAll(/^.*powercut-store-.*\n/gm, '');
  const mounts = mountsNow();
  const args = [MAIN, 'confirm', posixOnly, '--fs', 'ext4', '--tries', '1000'];
  const child = spawn(process.execPath, args, { stdio: 'ignore' });
  const exited = once(child, 'exit');
  const ownLoops = (name: string) => loopFiles().filter((file) => file.includes(name));
  const patience = { timeout: 60_000, interval: 10 };
  try {
    // Other tests have devices too. This one's is in the folder that the child holds open.
    const name = await vi.waitFor(() => {
      const held = fs.readdirSync(`/proc/${child.pid}/fd`).map((fd) => `/proc/${child.pid}/fd/${fd}/dev/shm`);
      const folder = held.find((path) => fs.existsSync(`${path}/mount/disk`))!;
      const name = fs
        .readdirSync(folder)
        .find((entry) => entry.endsWith('.img'))!
        .slice(0, -4);
      expect(ownLoops(name)).toHaveLength(2);
      return name;
    }, patience);
    expect(mountsNow()).toBe(mounts);
    child.kill(signal);
    expect(await exited).toEqual(signal === 'SIGKILL' ? [null, 'SIGKILL'] : [2, null]);
    await vi.waitFor(() => expect(ownLoops(name)).toEqual([]), patience);
  } finally {
    child.kill('SIGKILL');
  }
  expect(mountsNow()).toBe(mounts);
});

test('what cannot be done exits 2 with the cause and the remedy', async () => {
  const replay = posixOnly;
  const needsFault = await replayOf('../cases/write-file-atomic.mjs', 'unrecoverable', { faults: ['enospc'] });
  const refusals: [ReturnType<typeof command>, RegExp][] = [
    [command([replay]), /needs --fs\.\nGive --fs one of: ext4, ext4-writeback, xfs, btrfs/],
    [command([replay, '--fs', 'posix']), /"posix" is no filesystem/],
    [command([replay, '--fs', 'xfs', '--tries', '0']), /whole number/],
    [command([needsFault, '--fs', 'xfs']), /a full disk.*\n.*--faults power,kill/],
    [command([replay, '--fs', 'xfs'], { PATH: out }), /Install .*xfsprogs|needs root|needs Linux|no loop devices/],
  ];
  for (const [{ status, stdout, stderr }, message] of refusals) {
    expect([status, stdout, stderr]).toEqual([2, '', expect.stringMatching(message)]);
  }
});
