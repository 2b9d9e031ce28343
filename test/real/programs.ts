import fs from 'node:fs';
import { PAGE } from '../../faults/disk/view.ts';
import { randomStream } from '../../base/random.ts';
import type { RealFilesystem } from '../../native/loopback/filesystems.ts';
import { withLoopDevice, type Image, type LoopDevice } from '../../native/loopback/loop-device.ts';
import { admits, start, type Tree } from '../profiles/admits.ts';
import { perform, type Call } from '../profiles/calls.ts';

/** A line of the kernel outcomes, for one filesystem. */
export interface Recording {
  id: string;
  calls: Call[];
  seen: { fs: RealFilesystem; after: number; tree: Tree }[];
  /** What was provoked after each call. */
  provoked: string[];
}

const OPS = Object.entries({
  writeFile: 5,
  rename: 5,
  fsync: 3,
  append: 3,
  pwrite: 2,
  truncate: 1,
  unlink: 1,
  mkdir: 1,
  fdatasync: 1,
  link: 1,
}).flatMap(([op, weight]) => Array<string>(weight).fill(op));

const picker =
  (random: () => number) =>
  <T>(options: readonly T[]) =>
    options[Math.floor(random() * options.length)]!;

/** Three to eight calls that all succeed. */
export function randomProgram(id: string) {
  const pick = picker(randomStream('program', id));
  const files = new Map(['a', 'b', 'd/c'].map((path) => [path, {}]));
  const folders = ['.', 'd'];
  const calls: Call[] = [];
  for (const count = pick([3, 4, 5, 6, 7, 8]); calls.length < count;) {
    const op = pick(OPS);
    const path = pick([...files.keys()]);
    const to = pick(['a', 'b', 't', 'd/c', 'd/t', ...(folders.includes('e') ? ['e/t'] : [])]);
    const bytes = { fill: 'pqrstuvw'[calls.length]!, length: pick([10, 100, 4096, 6000]) };
    if (op === 'writeFile') {
      calls.push({ op, path: to, ...bytes });
      if (!files.has(to)) files.set(to, {});
    } else if (op === 'mkdir' && !folders.includes('e')) {
      calls.push({ op, path: 'e' });
      folders.push('e');
    } else if (op === 'rename' ? files.get(to) !== files.get(path) : op === 'link' && !files.has(to)) {
      calls.push({ op, path, to });
      files.set(to, files.get(path)!);
      if (op === 'rename') files.delete(path);
    } else if (op === 'unlink' && files.size > 1) {
      calls.push({ op, path });
      files.delete(path);
    } else if (op === 'append') calls.push({ op, path, ...bytes });
    else if (op === 'pwrite') calls.push({ op, path, offset: pick([0, 50, 4000]), ...bytes });
    else if (op === 'truncate') calls.push({ op, path, length: pick([0, 20, 4096]) });
    else if (op === 'fsync') calls.push({ op, path: pick([path, pick(folders)]) });
    else if (op === 'fdatasync') calls.push({ op, path });
  }
  return calls;
}

export const runsOf = (bytes: string) =>
  Array.from(bytes.matchAll(/(.)\1*/gs), ([run, byte]): [string, number] => [byte!, run.length]);

function treeOf(dir: string): Tree {
  const entry = (path: string) => (fs.statSync(path).isDirectory() ? null : runsOf(fs.readFileSync(path, 'latin1')));
  const paths = fs.readdirSync(dir, { recursive: true, encoding: 'utf8' }).sort();
  return Object.fromEntries(paths.map((path) => [path, entry(`${dir}/${path}`)]));
}

/** Runs a program with writeback provoked at random, and cuts the power after its last call and some others. */
function record(device: LoopDevice, prepared: Image, filesystem: RealFilesystem, id: string): Recording {
  const calls = randomProgram(id);
  const random = randomStream('writeback', id, filesystem);
  const pick = picker(random);
  const image = device.copy(prepared);
  const cuts = new Map<number, Image>();
  const written = new Set<string>();
  device.mount(image);
  const provoked = calls.map((call, at) => {
    perform(device.dir, call);
    if (call.fill || (call.to && written.has(call.path))) written.add(call.to ?? call.path);
    const done = [];
    const path = pick([...written].filter((path) => fs.existsSync(`${device.dir}/${path}`)));
    if (path && random() < 0.3) {
      const page = Math.floor((random() * fs.statSync(`${device.dir}/${path}`).size) / PAGE);
      device.writeBack(`${device.dir}/${path}`, [page]);
      done.push(`page ${page} of ${path}`);
    }
    if (random() < 0.3) {
      device.commitJournal();
      done.push('commit');
    }
    if (at === calls.length - 1 || random() < 0.4) cuts.set(at + 1, device.copy(image));
    return done.join(', ');
  });
  let mounted = image;
  const seen = Array.from(cuts, ([after, cut]) => {
    mounted = device.reboot(mounted, cut);
    return { fs: filesystem, after, tree: treeOf(device.dir) };
  });
  device.unmount();
  device.discard(mounted);
  return { id, calls, seen, provoked };
}

export function recordPrograms(filesystem: RealFilesystem, ids: string[]) {
  return withLoopDevice(filesystem, (device) => {
    const prepared = device.prepare((dir) => start({ dir }));
    return ids.map((id) => record(device, prepared, filesystem, id));
  });
}

/** The trees that the filesystem's own profile cannot leave, each as a recording of its own. */
export async function unadmitted(recordings: Recording[]) {
  const found: Recording[] = [];
  for (const recording of recordings) {
    for (const one of recording.seen) {
      if (!(await admits(recording.calls, one.after, one.tree, one.fs))) found.push({ ...recording, seen: [one] });
    }
  }
  return found;
}
