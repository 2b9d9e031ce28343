import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { pipeline } from 'node:stream/promises';
import { afterAll, expect, test } from 'vitest';
import { CannotCheck } from '../../base/cannot-check.ts';
import { refusing } from '../../simulator/fs/route.ts';
import { bootStorage, callingBoot, DIR } from '../../simulator/process/context.ts';
import { inBoot } from './boot.ts';

const outside = fs.mkdtempSync(`${tmpdir()}/fs-routing-`);
afterAll(() => fs.rmSync(outside, { recursive: true }));

test('with no boot a simulated path fails loudly', async () => {
  expect(() => fs.existsSync(DIR)).toThrow(/existsSync was called on the simulated disk/);
  await expect(fs.promises.readdir(DIR)).rejects.toThrow(CannotCheck);
});

test('code of a dead boot cannot reach the disk of the live one', async () => {
  const { value: dead } = await inBoot(() => callingBoot());
  const completed: string[] = [];
  const { calls } = await inBoot(async ({ dir }) => {
    bootStorage.run(dead, () => {
      expect(() => fs.writeFileSync(`${dir}/sync`, '')).toThrow(/boot that has ended/);
      fs.writeFile(`${dir}/callback`, '', () => completed.push('callback'));
      void fs.promises.writeFile(`${dir}/promise`, '').finally(() => completed.push('promise'));
    });
    await fs.promises.writeFile(`${dir}/live`, '', { flush: true });
  });
  expect([calls, completed]).toEqual([['create live', 'fsync live'], []]);
});

test('a descriptor or handle from an earlier boot names nothing', async () => {
  const { value: handle } = await inBoot(({ dir }) => fs.promises.open(`${dir}/old`, 'w'));
  const { calls } = await inBoot(async ({ dir }) => {
    fs.openSync(`${dir}/new`, 'w');
    expect(() => fs.writeSync(handle.fd, 'stale')).toThrow(/EBADF/);
    await expect(handle.write('stale')).rejects.toThrow(/EBADF/);
  });
  expect(calls).toEqual(['create new']);
});

test('a write outside dir happens, with one warning for each path', async () => {
  const { warnings, calls } = await inBoot(async ({ dir }) => {
    fs.writeFileSync(`${outside}/a`, 'one');
    await fs.promises.appendFile(`${dir}/../../..${outside}/a`, 'two');
    await pipeline(['three'], fs.createWriteStream(`${outside}/b`));
    fs.writeFileSync('/dev/null', 'x');
    fs.readdirSync(outside);
  });
  expect(warnings).toEqual([expect.stringContaining(`${outside}/a,`), expect.stringContaining(`${outside}/b,`)]);
  expect([calls, fs.readFileSync(`${outside}/a`, 'utf8')]).toEqual([[], 'onetwo']);
});

test('virtual time stands still during real async calls', async () => {
  const { value } = await inBoot(async () => {
    let hasFired = false;
    setTimeout(() => (hasFired = true), 1);
    const handle = await fs.promises.open(`${outside}/c`, 'w');
    await handle.write('x');
    await handle.sync();
    await handle.close();
    for await (const entry of await fs.promises.opendir(outside))
      await new Promise((done) => fs.stat(`${outside}/${entry.name}`, done));
    return hasFired;
  });
  expect(value).toBe(false);
});

test('copies cross between the disks, and renames and links do not', async () => {
  fs.mkdirSync(`${outside}/fixture/sub`, { recursive: true });
  fs.writeFileSync(`${outside}/fixture/sub/f`, 'fixture', { mode: 0o600 });
  fs.symlinkSync('sub/f', `${outside}/fixture/link`);
  const options = { recursive: true, verbatimSymlinks: true };
  const { warnings } = await inBoot(async ({ dir }) => {
    fs.cpSync(`${outside}/fixture`, `${dir}/in`, options);
    await fs.promises.copyFile(`${outside}/fixture/link`, `${dir}/in/copy`);
    await fs.promises.cp(`${dir}/in`, `${outside}/back`, options);
    expect(() => fs.copyFileSync(`${outside}/missing`, `${dir}/x`)).toThrow(/^ENOENT.*copyfile/);
    expect(() => fs.renameSync(`${outside}/fixture`, `${dir}/x`)).toThrow(/EXDEV/);
    await expect(fs.promises.link(`${dir}/in/copy`, `${outside}/x`)).rejects.toThrow(/EXDEV/);
  });
  expect(fs.readlinkSync(`${outside}/back/link`)).toBe('sub/f');
  expect(fs.readFileSync(`${outside}/back/link`, 'utf8')).toBe('fixture');
  expect(fs.statSync(`${outside}/back/copy`)).toMatchObject({ size: 7, mode: 0o100600 });
  expect(warnings[0]).toContain(`${outside}/back,`);
  expect(warnings.filter((warning) => !warning.includes(`${outside}/back`))).toEqual([]);
});

test.for<[string, (dir: string) => unknown]>([
  ['fs.openAsBlob ', (dir) => fs.openAsBlob(dir)],
  ['fs.addedLater ', (dir) => refusing('addedLater', () => {})('/elsewhere', dir)],
  ['O_PATH', (dir) => fs.openSync(dir, 0o10000000)],
  ['out/x leaves the simulated disk', (dir) => [fs.symlinkSync(outside, `${dir}/out`), fs.existsSync(`${dir}/out/x`)]],
  ['up leaves the simulated disk', (dir) => [fs.symlinkSync('../..', `${dir}/up`), fs.statSync(`${dir}/up`)]],
])('a call that is not simulated is refused even if the subject swallows the error: %s', async ([named, call]) => {
  const run = inBoot(({ dir }) =>
    Promise.resolve(dir)
      .then(call)
      .catch(() => {}),
  );
  await expect(run).rejects.toMatchObject({ name: 'CannotCheck', message: expect.stringContaining(named) });
});
