import { expect, test } from 'vitest';
import type { Choose } from '../../faults/choose.ts';
import { PowerView } from '../../faults/crash/power-view.ts';
import { Disk } from '../../faults/disk/disk.ts';
import { ROOT } from '../../faults/disk/view.ts';
import { PROFILES, rulesOf } from '../../faults/profiles.ts';
import { writebackFor } from '../../native/loopback/forced-writeback.ts';

/** Creates a file, appends 1,000 records and renames it. Gives the writeback wanted after each effect. */
function provoked(choose: Choose) {
  const disk = new Disk(Disk.empty(), 1);
  const at = (name: string) => ({ directory: disk.lookup(ROOT, 'disk')!, name });
  const file = disk.create(at('t'), { kind: 'file', mode: 0o644 }, 't');
  for (let record = 0; record < 1000; record++) disk.write(file, record * 10, Buffer.alloc(10, 'x'), 't');
  disk.rename(at('t'), at('f'), 't', 'f');
  const { base, log } = disk;
  const wanted = writebackFor(new PowerView(base, log, log.effects.length, rulesOf(PROFILES.xfs), choose));
  return log.effects.flatMap((effect, index) => {
    const { pages = [], commit = false } = wanted.get(effect) ?? {};
    return pages.length > 0 || commit ? [[index, pages, commit]] : [];
  });
}

test('what all survives takes one writeback and one commit', () => {
  expect(provoked(() => 0)).toEqual([
    [1000, [0, 1, 2], false],
    [1001, [], true],
  ]);
});

test('a name that survives without its data takes only the commit', () => {
  expect(provoked((options, topic) => (topic === 'size' ? options - 1 : 0))).toEqual([[1001, [], true]]);
});

test('the commit comes before a name change that is lost', () => {
  let names = 0;
  expect(provoked((_, topic) => (topic === 'added' ? names++ : 0))).toEqual([[1000, [0, 1, 2], true]]);
});
