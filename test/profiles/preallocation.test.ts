import { expect, test } from 'vitest';
import { PowerView } from '../../faults/crash/power-view.ts';
import { Disk } from '../../faults/disk/disk.ts';
import { ROOT } from '../../faults/disk/view.ts';
import { PROFILES, rulesOf } from '../../faults/profiles.ts';

test.for([
  [false, 3],
  [true, 0],
] as const)(
  'on ext4, a file that replaces another (preallocated: %s) has at least %i bytes',
  ([preallocated, least]) => {
    const disk = Disk.empty();
    const slot = (name: string) => ({ directory: ROOT, name });
    disk.create(slot('old'), { kind: 'file', mode: 0o644 }, 'old');
    const file = disk.create(slot('new'), { kind: 'file', mode: 0o644 }, 'new');
    if (preallocated) disk.setAttributes(file, {}, 'fallocate', 'new');
    disk.write(file, 0, Buffer.from('abc'), 'new');
    disk.rename(slot('new'), slot('old'), 'new', 'old');
    disk.flush(ROOT, 'fsync', '.');
    const allLost = (options: number) => options - 1;
    expect(
      new PowerView(disk.base, disk.log, disk.log.effects.length, rulesOf(PROFILES.ext4), allLost).size(file),
    ).toBe(least);
  },
);
