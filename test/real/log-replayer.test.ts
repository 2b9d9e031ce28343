import fs from 'node:fs';
import { expect, test } from 'vitest';
import { Disk } from '../../faults/disk/disk.ts';
import { walk } from '../../faults/disk/tree.ts';
import { ROOT, type View } from '../../faults/disk/view.ts';
import { writeView } from '../../native/runner/write-view.ts';
import { LogReplayer } from '../../native/loopback/log-replayer.ts';
import { readFolder } from '../../native/loopback/read-folder.ts';
import { withLoopDevice } from '../../native/loopback/loop-device.ts';
import { needsKernel } from './support.ts';

const contentsOf = (view: View) =>
  Array.from(walk(view), ({ path, inode }) => ({
    path,
    kind: inode.kind,
    target: inode.target,
    mode: view.attribute(inode, 'mode'),
    mtime: view.attribute(inode, 'mtime'),
    ...(inode.kind === 'file' && { links: view.links(inode), bytes: view.read(inode, 0, view.size(inode)) }),
  }));

test('every kind of effect is performed, and comes back from the disk after a sync and a cut', async (context) => {
  needsKernel(context);
  const prepared = Disk.empty();
  const dir = prepared.lookup(ROOT, 'disk')!;
  const at = (name: string, directory = dir) => ({ directory, name });
  const FILE = { kind: 'file', mode: 0o666 } as const;
  const old = prepared.create(at('old'), FILE, '');
  prepared.write(old, 0, Buffer.alloc(9000, 'o'), '');

  const disk = new Disk(prepared, 1);
  let now = 1000;
  disk.clock = () => now++;
  const folder = disk.create(at('folder'), { kind: 'directory', mode: 0o750 }, '');
  const odd = disk.create(at('-\xff\n', folder), FILE, '');
  disk.rename(at('folder'), at('moved'), '', '');
  disk.write(odd, 5000, Buffer.alloc(5000, 'x'), '');
  disk.flush(odd, 'fdatasync', '', { start: 5000, end: 10_000 });
  disk.link(at('twin'), odd, '');
  disk.resize(odd, 7000, '');
  disk.setAttributes(odd, { mode: 0o400 }, 'chmod', '');
  disk.create(at('link'), { kind: 'symlink', mode: 0o777, target: 'nowhere' }, '');
  const nameless = disk.create(undefined, FILE, '');
  disk.write(nameless, 0, Buffer.from('late'), '');
  disk.link(at('\xfe\n'), nameless, '');
  disk.rename(at('\xfe\n'), at('old'), '', '');
  disk.rename(at('old'), at('-\xff\n', folder), '', '', true);
  disk.write(old, 0, Buffer.from('into a file with no name'), '');
  const gone = disk.create(at('gone'), { kind: 'directory', mode: 0o700 }, '');
  disk.unlink(at('gone'), '');
  disk.flush(gone, 'fsync', '');
  disk.flush(ROOT, 'fsync', '');
  disk.flush(undefined, 'sync', '');

  const found = await withLoopDevice('ext4', (device) => {
    const image = device.prepare((real) => writeView(prepared, real));
    device.mount(image);
    const replayer = new LogReplayer(device, disk);
    for (const index of disk.log.effects.keys()) replayer.replay(index);
    fs.writeFileSync(`${device.dir}/unflushed`, '');
    const cut = device.copy(image);
    replayer.closeAll();
    device.reboot(image, cut);
    return readFolder(device.dir, (identity) => replayer.timesOf(identity, Infinity));
  });
  expect(contentsOf(found)).toEqual(contentsOf(disk));
});
