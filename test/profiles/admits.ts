import fs from 'node:fs';
import '../../register.ts';
import type { Choose } from '../../faults/choose.ts';
import { PowerView } from '../../faults/crash/power-view.ts';
import { Disk } from '../../faults/disk/disk.ts';
import { walk } from '../../faults/disk/tree.ts';
import type { View } from '../../faults/disk/view.ts';
import { PROFILES, rulesOf, type ProfileName } from '../../faults/profiles.ts';
import { createMachine } from '../../simulator/machine.ts';
import { perform, type Call } from './calls.ts';

export type Tree = Record<string, [byte: string, count: number][] | null>;

export function start({ dir }: { dir: string }) {
  fs.writeFileSync(`${dir}/a`, 'A'.repeat(100));
  fs.writeFileSync(`${dir}/b`, 'B'.repeat(8192));
  fs.mkdirSync(`${dir}/d`);
  fs.writeFileSync(`${dir}/d/c`, 'C'.repeat(5000));
}

async function diskAfter(calls: Call[]) {
  const open = ({ dir }: { dir: string }) => calls.forEach((call) => perform(dir, call));
  const machine = createMachine({ setup: start, open, apply() {}, read() {} }, { seed: 1 });
  const prepared = Disk.empty();
  const disk = new Disk(prepared, 1);
  for (const [number, step] of (['setup', 'open'] as const).entries()) {
    const boot = machine.boot({ disk: number === 0 ? prepared : disk, number });
    const result = await boot[step]();
    boot.stop();
    if (result.status !== 'returned') throw new Error(`${step} failed`, { cause: result });
  }
  await machine.dispose();
  return disk;
}

/** Stops at the first difference, so that the search goes straight to one tree. */
function holds(view: View, tree: Tree) {
  const found = [];
  for (const entry of walk(view)) {
    if (!(entry.path in tree) || (tree[entry.path] === null) !== (entry.inode.kind === 'directory')) return false;
    found.push(entry);
  }
  if (found.length !== Object.keys(tree).length) return false;
  const files = found
    .filter(({ inode }) => inode.kind === 'file')
    .map(({ path, inode }) => ({
      inode,
      bytes: Buffer.concat(tree[path]!.map(([byte, count]) => Buffer.alloc(count, byte, 'latin1'))),
    }));
  if (files.some(({ inode, bytes }) => view.size(inode) !== bytes.length)) return false;
  return files.every(({ inode, bytes }) => {
    for (let at = 0; at < bytes.length; at += 512) {
      const wanted = bytes.subarray(at, at + 512);
      if (!view.read(inode, at, wanted.length).equals(wanted)) return false;
    }
    return true;
  });
}

/** Whether a profile can leave this tree when the power is cut after so many calls. */
export async function admits(calls: Call[], after: number, tree: Tree, profile: ProfileName) {
  const { base, log } = await diskAfter(calls.slice(0, after));
  const rules = rulesOf(PROFILES[profile]);
  const path: { pick: number; options: number }[] = [];
  do {
    let depth = 0;
    const choose: Choose = (options) => (path[depth++] ??= { pick: 0, options }).pick;
    if (holds(new PowerView(base, log, log.effects.length, rules, choose), tree)) return true;
    while (path.length > 0 && ++path.at(-1)!.pick === path.at(-1)!.options) path.pop();
  } while (path.length > 0);
  return false;
}
