import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { Disk } from '../../faults/disk/disk.ts';
import { ROOT } from '../../faults/disk/view.ts';
import { mirror, writeView } from '../../native/runner/write-view.ts';

function sample() {
  const folder = fs.mkdtempSync(`${tmpdir()}/write-view-`);
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  const disk = Disk.empty();
  const dir = disk.lookup(ROOT, 'disk')!;
  const file = (name: string, text: string, offset = 0) => {
    const inode = disk.create({ directory: dir, name }, { kind: 'file', mode: 0o640 }, name);
    disk.write(inode, offset, Buffer.from(text), name);
    return inode;
  };
  return { folder, disk, dir, file };
}

test('writes links, modes, holes and names of any bytes', () => {
  const { folder, disk, dir, file } = sample();
  const sub = disk.create({ directory: dir, name: 'sub' }, { kind: 'directory', mode: 0o750 }, 'sub');
  disk.link({ directory: sub, name: 'twin' }, file('a', 'one'), 'sub/twin');
  disk.create({ directory: dir, name: 'link' }, { kind: 'symlink', mode: 0o777, target: '\xff\n' }, 'link');
  file('\xff\n', 'odd');
  disk.resize(file('sparse', 'x', 10_000_000), 20_000_000, 'sparse');
  writeView(disk, folder);

  expect(fs.statSync(`${folder}/sub/twin`)).toMatchObject({ ino: fs.statSync(`${folder}/a`).ino, mode: 0o100640 });
  expect(fs.statSync(`${folder}/sub`).mode & 0o777).toBe(0o750);
  expect(fs.readFileSync(`${folder}/link`, 'utf8')).toBe('odd');
  expect(fs.readFileSync(`${folder}/sparse`).indexOf('x')).toBe(10_000_000);
  expect(fs.statSync(`${folder}/sparse`).size).toBe(20_000_000);
  expect(fs.statSync(`${folder}/sparse`).blocks).toBeLessThan(1000);
});

test.for(['/dev/shm/powercut-1-4gYk8N/mount/disk', '/sys/powercut/disk'])('an export repoints links into %s', (old) => {
  const { folder, disk, dir, file } = sample();
  file('f', 'here');
  disk.create({ directory: dir, name: 'link' }, { kind: 'symlink', mode: 0o777, target: `${old}/f` }, 'link');
  writeView(disk, folder);
  expect(fs.readFileSync(`${folder}/link`, 'utf8')).toBe('here');
});

test('refuses a folder that holds something', () => {
  const { folder, disk } = sample();
  fs.writeFileSync(`${folder}/mine`, 'precious');
  expect(() => writeView(disk, folder)).toThrow('is not empty');
  expect(fs.readdirSync(folder)).toEqual(['mine']);
});

test('an update mends what differs and leaves the rest', () => {
  const { folder, disk, dir, file } = sample();
  for (const name of ['changed', 'joined', 'kept', 'replaced']) file(name, 'same');
  writeView(disk, folder);
  const held = fs.openSync(`${folder}/kept`, 'r');
  onTestFinished(() => fs.closeSync(held));
  fs.writeFileSync(`${folder}/changed`, 'SAME');
  fs.rmSync(`${folder}/replaced`);
  fs.linkSync(`${folder}/joined`, `${folder}/replaced`);
  fs.mkdirSync(`${folder}/extra/deep`, { recursive: true });
  mirror(disk, dir, folder);

  expect(fs.readdirSync(folder)).toEqual(['changed', 'joined', 'kept', 'replaced']);
  expect(fs.readFileSync(`${folder}/changed`, 'utf8')).toBe('same');
  expect(fs.statSync(`${folder}/joined`).nlink).toBe(1);
  expect(fs.fstatSync(held).nlink).toBe(1);
});
