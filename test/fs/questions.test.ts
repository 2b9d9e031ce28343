import fs from 'node:fs';
import { expect, test } from 'vitest';
import { Disk } from '../../faults/disk/disk.ts';
import { inBoot } from './boot.ts';

/** What a call asks of the disk that an earlier boot left, apart from looking up its path and checking permissions. */
async function questionsOf(call: (dir: string) => unknown) {
  const { disk: earlier } = await inBoot(({ dir }) => {
    fs.mkdirSync(`${dir}/d`);
    fs.writeFileSync(`${dir}/d/f`, 'x'.repeat(10_000));
  });
  const asked = new Set<string>();
  const base = new Proxy(earlier, {
    get:
      (disk, question: string) =>
      (inode, ...rest) => {
        const isPermission = process.geteuid() !== 0 && ['mode', 'uid', 'gid'].includes(rest[0]);
        const isPath = question === 'lookup' && rest[0] !== 'f';
        if (!isPermission && !isPath) asked.add([question, ...rest].join(' ').trimEnd());
        return disk[question](inode, ...rest);
      },
  });
  await inBoot(({ dir }) => void call(dir), { disk: new Disk(base, 2), number: 2 });
  return [...asked];
}

test.for<[string, (dir: string) => unknown, string[]]>([
  ['existsSync', (dir) => fs.existsSync(`${dir}/d/f`), ['lookup f']],
  ['open', (dir) => fs.openSync(`${dir}/d/f`, 'r+'), ['lookup f']],
  [
    'read',
    (dir) => fs.readSync(fs.openSync(`${dir}/d/f`, 'r'), Buffer.alloc(9), 0, 9, 5000),
    ['lookup f', 'size', 'read 5000 9'],
  ],
  ['readFile', (dir) => fs.readFileSync(`${dir}/d/f`), ['lookup f', 'size', 'read 0 10000']],
  ['readdir', (dir) => fs.readdirSync(`${dir}/d`), ['list']],
  ['realpath', (dir) => fs.realpathSync(`${dir}/d/f`), ['lookup f']],
  ['rm', (dir) => fs.rmSync(`${dir}/d/f`), ['lookup f']],
])('%s asks only what its caller sees', async ([, call, expected]) => {
  expect(await questionsOf(call)).toEqual(expected);
});

test('stat counts links only when nlink is read', async () => {
  for (const path of ['d', 'd/f']) {
    const unread = await questionsOf((dir) => fs.statSync(`${dir}/${path}`).mtimeMs);
    expect(unread.filter((question) => /links|list/.test(question))).toEqual([]);
    expect(await questionsOf((dir) => fs.statSync(`${dir}/${path}`).nlink)).toContain('links');
  }
});

test('a directory counts its subdirectories as links, as on ext4', async () => {
  const { value } = await inBoot(({ dir }) => {
    fs.mkdirSync(`${dir}/a/b`, { recursive: true });
    const removed = fs.openSync(`${dir}/a/b`, 'r');
    const before = fs.statSync(`${dir}/a`);
    fs.rmdirSync(`${dir}/a/b`);
    return [before.nlink, fs.statSync(`${dir}/a`).nlink, fs.fstatSync(removed).nlink];
  });
  expect(value).toEqual([3, 2, 0]);
});

// Not in the differential, since the real answer depends on how the machine's disk is mounted.
test('a read moves the access time, and logs no effect', async () => {
  const { value, calls } = await inBoot(({ dir }) => {
    fs.writeFileSync(`${dir}/f`, 'x');
    fs.utimesSync(`${dir}/f`, 1, 1);
    fs.readFileSync(`${dir}/f`);
    return fs.statSync(`${dir}/f`).atimeMs - fs.statSync(`${dir}/f`).ctimeMs;
  });
  expect(value).toBeGreaterThanOrEqual(0);
  expect(calls.at(-1)).toBe('utimes f');
});

test('the same boot gives the same answers', async () => {
  const body = ({ dir }) => {
    const made = fs.mkdtempSync(`${dir}/tmp-`);
    return JSON.stringify([made, fs.statSync(made), fs.statfsSync(made)]);
  };
  expect((await inBoot(body)).value).toBe((await inBoot(body)).value);
});
