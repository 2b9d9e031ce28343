import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { preflightCommand } from '../../cli/preflight.ts';
import { mountAbove, parseMountInfo, parseMountOutput, withExt4Options } from '../../storage/admission/mounts.ts';
import { durabilityRefusals, profileOf, readOnlyRefusal, warningsOf } from '../../storage/admission/refusals.ts';
import { openStore, preflight } from '../../storage/index.ts';
import { needs } from '../needs.ts';
import { capture, codeOf, node, openReal, scratch, volume } from './support.ts';

const linux = parseMountInfo(String.raw`1 0 0:1 / / rw - overlay overlay rw,lowerdir=/l
2 1 8:1 /volumes/v/_data /data rw,relatime shared:1 master:2 - ext4 /dev/sda1 rw
3 1 8:2 / /data2 rw - xfs /dev/sda2 rw,attr2
4 1 8:3 / /my\040disk rw - btrfs /dev/sda3 rw,subvol=/
5 1 8:4 / /fast rw - ext4 /dev/sda4 rw,nobarrier,data=writeback
6 1 8:5 / /ro ro - ext4 /dev/sda5 rw
7 1 8:6 / /failed rw - ext4 /dev/sda6 ro,errors=remount-ro
8 1 0:2 / /nfs rw - nfs4 server:/export rw
9 1 0:3 / /ssh rw - fuse.sshfs host: rw
10 1 8:7 / /usb rw - vfat /dev/sdb1 rw
11 1 8:8 / /covered rw - ext4 /dev/sda8 rw
12 11 0:4 / /covered rw - tmpfs tmpfs rw
`);
const mac = parseMountOutput(`/dev/disk3s1s1 on / (apfs, sealed, local, read-only, journaled)
/dev/disk3s5 on /System/Volumes/Data (apfs, local, journaled, nobrowse)
//me@server/share on /Volumes/My (old) share (smbfs, nodev, nosuid)
`);

test.each([
  [linux, '/app', 'OVERLAY', 'posix'],
  [linux, '/data/store', '', 'ext4'],
  [linux, '/data2', '', 'xfs'],
  [linux, '/database', 'OVERLAY', 'posix'],
  [linux, '/my disk/s', '', 'btrfs'],
  [linux, '/fast', 'NO_BARRIERS', 'ext4-writeback'],
  [linux, '/ro', 'READ_ONLY', 'ext4'],
  [linux, '/failed', 'READ_ONLY', 'ext4'],
  [linux, '/nfs', 'NETWORK', 'posix'],
  [linux, '/ssh', 'FUSE', 'posix'],
  [linux, '/usb', 'UNKNOWN_FILESYSTEM', 'posix'],
  [linux, '/covered', 'VOLATILE', 'posix'],
  [mac, '/usr', 'READ_ONLY', 'apfs'],
  [mac, '/System/Volumes/Data/x', '', 'apfs'],
  [mac, '/Volumes/My (old) share', 'NETWORK', 'posix'],
  [[], '/', 'UNKNOWN_FILESYSTEM', 'posix'],
])('mount table %#', (mounts, path, codes, profile) => {
  const mount = mountAbove(mounts, path);
  const refusals = [readOnlyRefusal(mount), ...durabilityRefusals(mount)];
  expect([refusals.map((refusal) => refusal?.code).join(''), profileOf(mount)]).toEqual([codes, profile]);
});

test('the probes pass on the real disk, for a folder that does not exist yet, and leave nothing', async () => {
  const dir = scratch();
  const { status, stdout } = await capture(preflightCommand, `${dir}/not/yet`, '--json', '--waive-durability');
  expect([status, JSON.parse(stdout).probes.filter(({ passed }) => passed).length, fs.readdirSync(dir)]).toEqual([
    0,
    7,
    [],
  ]);
  expect((await capture(preflightCommand, dir)).stdout).toMatch(
    /--fs \w+[^]*cannot prove that the drive honours flushes/,
  );
  fs.writeFileSync(`${dir}/file`, '');
  expect(await capture(preflightCommand, `${dir}/file/below`)).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('NOT_A_DIRECTORY'),
  });
  expect(await capture(preflightCommand, dir, '--fs')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--json'),
  });
});

test('a failed probe is refused even with durability waived', async () => {
  const link = vi.spyOn(fs, 'linkSync').mockImplementation((from, to) => fs.copyFileSync(from, to));
  onTestFinished(() => link.mockRestore());
  const dir = scratch();
  expect((await preflight(dir, { waiveDurability: true })).refusals).toMatchObject([
    { code: 'PROBE_FAILED', cause: expect.stringContaining('hard links') },
  ]);
  expect([await codeOf(() => openReal(`${dir}/s`)), fs.readdirSync(dir)]).toEqual(['NOT_ADMITTED', []]);
});

test('an existing store is admitted at its first write, and can be read before', async () => {
  const { open } = volume();
  await open();
  const store = await open({
    admission: () => ({ refusals: [{ code: 'VOLATILE', cause: 'Cause.', remedy: 'Remedy.' }] }),
  });
  await expect(store.apply(node(1))).rejects.toMatchObject({
    code: 'NOT_ADMITTED',
    message: 'Cause. Remedy.',
    committed: false,
  });
  expect([store.snapshot().sequence, await codeOf(() => store.gc())]).toEqual([0, 'NOT_ADMITTED']);
});

test.for([
  ['ext4', 'loop', []],
  ['ext4', 'loop', [], '^has_journal'],
  ['ext4', 'loop,nobarrier', ['NO_BARRIERS']],
  ['ext4', 'loop,ro', ['READ_ONLY']],
  ['xfs', 'loop', []],
  ['btrfs', 'loop', []],
  ['tmpfs', 'size=1m', ['VOLATILE']],
] as const)('a real %s mounted with %s: %j', async ([type, options, codes, features], context) => {
  needs(context, 'root', 'mount', ...(type === 'tmpfs' ? [] : [`mkfs.${type}`]));
  const dir = scratch();
  const [image, point] = [`${dir}/image`, `${dir}/mount point`];
  fs.mkdirSync(point);
  fs.writeFileSync(image, '');
  fs.truncateSync(image, (type === 'ext4' ? 16 : 320) * 2 ** 20);
  if (type !== 'tmpfs') execFileSync(`mkfs.${type}`, ['-q', ...(features ? ['-O', features] : []), image]);
  const mounted = spawnSync('mount', ['-t', type, '-o', options, image, point], { encoding: 'utf8' });
  // Root in a container may not mount.
  if (mounted.status !== 0 && !process.env.CI) context.skip(mounted.stderr);
  expect(mounted.status).toBe(0);
  try {
    fs.symlinkSync(point, `${dir}/link`);
    const report = await preflight(`${dir}/link/s`);
    expect([report.filesystem, report.refusals.map(({ code }) => code)]).toEqual([type, codes]);
    if (type === 'ext4') {
      expect([report.profile, report.warnings.map(({ code }) => code)]).toEqual(
        features ? ['posix', ['NO_JOURNAL']] : ['ext4', []],
      );
    }
    const create = (waiveDurability: boolean) =>
      codeOf(async () => (await openStore(`${point}/s`, { waiveDurability })).close());
    expect([await create(false), await create(true)]).toEqual([
      codes.length > 0 ? 'NOT_ADMITTED' : 'ok',
      codes[0] === 'READ_ONLY' ? 'NOT_ADMITTED' : 'ok',
    ]);
  } finally {
    execFileSync('umount', [point]);
  }
});

test.each([
  [['rw'], ['rw', 'barrier', 'data=ordered'], 'ext4', []],
  [['rw'], ['rw', 'barrier', 'nojournal_checksum'], 'posix', ['NO_JOURNAL']],
  [['rw', 'data=ordered'], undefined, 'ext4', []],
  [['rw'], undefined, 'posix', ['UNKNOWN_JOURNAL']],
])('ext4 mounted with %j, whose full options are %j, is %s', (options, all, profile, warnings) => {
  const mount = withExt4Options({ point: '/', type: 'ext4', options }, all);
  expect([profileOf(mount), warningsOf(mount).map(({ code }) => code), durabilityRefusals(mount)]).toEqual([
    profile,
    warnings,
    [],
  ]);
});

test('a mount table that could not be read is an error, and no verdict', async () => {
  const read = vi.spyOn(fs, 'realpathSync').mockImplementation(() => {
    throw Object.assign(new Error('EIO: i/o error'), { code: 'EIO' });
  });
  expect(await codeOf(() => preflight(scratch(), { waiveDurability: true })).finally(() => read.mockRestore())).toBe(
    'IO_ERROR',
  );
});

test("a live prober's folder is left alone, even by one that cannot see its process", async () => {
  const dir = scratch();
  const kill = vi.spyOn(process, 'kill').mockImplementation(() => {
    throw Object.assign(new Error('ESRCH'), { code: 'ESRCH' });
  });
  const reports = [];
  const link = vi.spyOn(fs, 'linkSync').mockImplementationOnce((from, to) => {
    reports.push(preflight(dir, { waiveDurability: true }));
    fs.linkSync(from, to);
  });
  onTestFinished(() => [kill, link].forEach((spy) => spy.mockRestore()));
  reports.push(preflight(dir, { waiveDurability: true }));
  expect([(await Promise.all(reports)).map(({ refusals }) => refusals), fs.readdirSync(dir)]).toEqual([[[], []], []]);
});

test("a killed prober's folder is removed, and one with no lock only when it is old", async () => {
  const dir = scratch();
  const script = `
    import fs from 'node:fs';
    import { preflight } from ${JSON.stringify(new URL('../../dist/storage/index.js', import.meta.url))};
    fs.linkSync = () => process.kill(process.pid, 'SIGKILL');
    await preflight(process.argv[1]);`;
  spawnSync(process.execPath, ['--input-type=module', '-e', script, dir]);
  expect(fs.readdirSync(dir)).toHaveLength(2);
  const [young, old] = ['.powercut-preflight-999999999-abcdef', '.powercut-preflight-1-abcdef'];
  for (const name of [young, old]) fs.mkdirSync(`${dir}/${name}`);
  fs.utimesSync(`${dir}/${old}`, 1, 1);
  await preflight(dir);
  expect(fs.readdirSync(dir)).toEqual([young]);
});

test.each([
  ['500M', 500 * 2 ** 20],
  ['2g', 2 * 2 ** 30],
  ['1.5Gi', 1.5 * 2 ** 30],
  ['3 KiB', 3072],
  ['2MB', 2e6],
  ['77', 77],
])('--min-free %s asks for %i bytes', async (size, bytes) => {
  const statfs = vi.spyOn(fs, 'statfsSync');
  onTestFinished(() => statfs.mockRestore());
  const run = async (bavail: number, ...flags: string[]) => {
    statfs.mockReturnValue({ bavail, bsize: 1, bfree: 2 ** 50 } as never);
    const { status, stdout } = await capture(
      preflightCommand,
      scratch(),
      '--json',
      '--waive-durability',
      '--min-free',
      size,
      ...flags,
    );
    return [status, ...JSON.parse(stdout).refusals.map(({ code }) => code)];
  };
  expect([await run(bytes), await run(bytes - 1), await run(0, '--waive', 'low_space')]).toEqual([
    [0],
    [1, 'LOW_SPACE'],
    [0],
  ]);
});

test('--waive lifts only the refusals that it names', async () => {
  const { readFileSync } = fs;
  const read = vi
    .spyOn(fs, 'readFileSync')
    .mockImplementation((path, options) =>
      path === '/proc/self/mountinfo' ? 'x 0 0:1 / / rw - overlay overlay rw,nobarrier\n' : readFileSync(path, options),
    );
  onTestFinished(() => read.mockRestore());
  const dir = scratch();
  const codes = async (...flags: string[]) => {
    const { refusals, waived } = JSON.parse((await capture(preflightCommand, dir, '--json', ...flags)).stdout);
    return [refusals, waived].map((list) => list.map(({ code }) => code).join());
  };
  expect(await codes('--waive', 'OVERLAY,FUSE')).toEqual(['NO_BARRIERS', 'OVERLAY']);
  expect(await codes('--waive', 'OVERLAY', '--waive=NO_BARRIERS')).toEqual(['', 'OVERLAY,NO_BARRIERS']);
  const create = (...waive: never[]) => codeOf(async () => (await openStore(dir, { waive })).close());
  expect([await create('OVERLAY'), await create('READ_ONLY'), await create('OVERLAY', 'NO_BARRIERS')]).toEqual([
    'NOT_ADMITTED',
    'INVALID_ARGUMENT',
    'ok',
  ]);
});

test.each(['--min-free=lots', '--min-free=-1G', '--min-free=1,5G', '--waive=PROBE_FAILED', '--waive=OVERLAY,OVERLY'])(
  '%s is a bad command line',
  async (flag) => {
    expect(await capture(preflightCommand, scratch(), flag)).toMatchObject({ status: 2, stdout: '' });
  },
);
