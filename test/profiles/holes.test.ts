import { expect, test } from 'vitest';
import { mildest } from '../../faults/choose.ts';
import { PowerView } from '../../faults/crash/power-view.ts';
import { Disk } from '../../faults/disk/disk.ts';
import { PAGE, ROOT } from '../../faults/disk/view.ts';
import { FaultMenu } from '../../faults/io/fault-menu.ts';
import { IoFaults } from '../../faults/io/io-faults.ts';
import { PROFILES, rulesOf } from '../../faults/profiles.ts';
import { check } from '../../index.ts';

const EXT4 = rulesOf(PROFILES.ext4);

function fileOn(disk = Disk.empty()) {
  const file = disk.create({ directory: ROOT, name: 'f' }, { kind: 'file', mode: 0o644 }, 'f');
  const write = (offset: number, length = 1) => disk.write(file, offset, Buffer.alloc(length, 1), 'f');
  return { disk, file, write, resize: (size: number) => disk.resize(file, size, 'f') };
}

/** How a full ext4 can end this write: at once (0), or after so many bytes. */
function stopsOf(disk: Disk, file, offset: number, length: number) {
  let stops: number[] = [];
  const faults = new IoFaults(new FaultMenu([{ fault: 'enospc' }], EXT4), mildest, (options) => {
    stops = [...new Set(options.map(({ written = 0 }) => written))];
    return undefined;
  });
  disk.injector = (call) => faults.inject(call);
  disk.write(file, offset, Buffer.alloc(length), 'f');
  return stops;
}

test.for<[string, (it: ReturnType<typeof fileOn>) => unknown, boolean]>([
  ['left by a truncation', ({ resize }) => resize(3 * PAGE), true],
  ['left by a write past the end', ({ write }) => write(2 * PAGE), true],
  ['that was written, cut off and regrown', ({ write, resize }) => [write(PAGE), resize(PAGE), resize(3 * PAGE)], true],
  ['that was written elsewhere', ({ write, resize }) => [resize(3 * PAGE), write(PAGE + 100)], false],
  [
    'that a truncation only cut into',
    ({ write, resize }) => [write(PAGE + 9), resize(PAGE + 1), resize(3 * PAGE)],
    false,
  ],
  [
    'of a preallocated file',
    ({ disk, file, resize }) => [disk.setAttributes(file, {}, 'fallocate', 'f'), resize(3 * PAGE)],
    false,
  ],
])('whether a page %s needs space, in this boot and a later one', ([, make, needsSpace]) => {
  for (const isLater of [false, true]) {
    const it = fileOn();
    make(it);
    const disk = isLater ? new Disk(new Disk(it.disk, 1), 2) : it.disk;
    expect(stopsOf(disk, it.file, PAGE, 1)).toEqual(needsSpace ? [0] : []);
  }
});

test('a write can stop where it meets a hole, and nowhere else', () => {
  const { disk, file, write, resize } = fileOn();
  resize(5 * PAGE);
  for (const page of [0, 1, 4]) write(page * PAGE);
  expect(stopsOf(disk, file, 0, 5 * PAGE)).toEqual([0, 2 * PAGE, 3 * PAGE]);
});

test('after a power cut, a write that was seen to be lost has left a hole, and looking for holes decides nothing', () => {
  const { disk, file, write, resize } = fileOn();
  resize(PAGE);
  disk.flush(undefined, 'sync', '.');
  write(0);
  for (const isRead of [false, true]) {
    let choices = 0;
    const view = new PowerView(Disk.empty(), disk.log, disk.log.effects.length, EXT4, (options) => {
      choices++;
      return options - 1;
    });
    if (isRead) view.read(file, 0, 1);
    expect([stopsOf(new Disk(view, 2), file, 0, 1), choices]).toEqual(isRead ? [[0], 1] : [[], 0]);
  }
});

test.for([true, false])('swallowing a failed write is found exactly if the file is sparse: %s', async (isSparse) => {
  const report = await check(
    {
      setup({ dir, fs }) {
        fs.writeFileSync(`${dir}/slots`, Buffer.alloc(isSparse ? 0 : PAGE));
        fs.truncateSync(`${dir}/slots`, PAGE);
      },
      open: (environment) => environment,
      operations: ['a'],
      apply({ dir, fs }, letter) {
        try {
          fs.writeFileSync(`${dir}/slots`, letter, { flag: 'r+', flush: true });
        } catch {}
      },
      read: ({ dir, fs }) => fs.readFileSync(`${dir}/slots`, 'latin1')[0],
    },
    { fs: 'ext4', faults: ['enospc', 'kill'], out: false },
  );
  expect(report.findings.length > 0).toBe(isSparse);
});
