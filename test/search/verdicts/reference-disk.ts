// One directory of small files under `posix`, as docs/fault-model.md tells it. All of it is plain data, changed in place.
import type { Step } from './designs.ts';

interface File {
  /** Every text that it has had. The disk holds the one at `flushed`, or any later one. */
  versions: string[];
  flushed: number;
  /** After a failed flush: the text that comes back if the page is evicted. */
  stale?: string;
}

export interface Disk {
  files: File[];
  changes: { from?: string; to?: string; file: number }[];
  /** How many of the changes are safe. */
  flushed: number;
}

/** What a start finds: the text under each name. */
export type Tree = Record<string, string>;

export interface Call {
  readonly step: Step;
  readonly file: number;
  readonly text: string;
  /** For a flush: how much there was to cover when it was asked for. */
  readonly covers: number;
}

export function diskOf(tree: Tree): Disk {
  const files = Object.values(tree).map((text) => ({ versions: [text], flushed: 0 }));
  return { files, changes: Object.keys(tree).map((to, file) => ({ to, file })), flushed: files.length };
}

function namesAfter(changes: Disk['changes']): Map<string, number> {
  const names = new Map<string, number>();
  for (const { from, to, file } of changes) {
    if (from && (!to || names.get(from) === file)) names.delete(from);
    if (to) names.set(to, file);
  }
  return names;
}

export function callFor(disk: Disk, step: Step, file: number, text: string): Call {
  const covers = step.call === 'flush' ? disk.files[file]!.versions.length - 1 : disk.changes.length;
  return { step, file, text, covers: step.call.startsWith('flush') ? covers : 0 };
}

/** What kind of room a call needs on the disk, if any. */
export function needOf(disk: Disk, { step, file, text }: Call): 'data' | 'names' | 'overwrites' | undefined {
  const names = namesAfter(disk.changes);
  if (step.call === 'create') return names.has(step.name!) ? undefined : 'names';
  if (step.call === 'write') return text.length > disk.files[file]!.versions.at(-1)!.length ? 'data' : 'overwrites';
  if (step.call !== 'rename' || !names.has(step.name!)) return undefined;
  return names.has(step.to!) ? 'overwrites' : 'names';
}

export function mayGiveEio(disk: Disk, call: Call): boolean {
  return call.step.call === 'rename' ? needOf(disk, call) !== undefined : call.step.call !== 'unlink';
}

/** Gives an error's code, or the file. */
export function perform(disk: Disk, { step, file, text, covers }: Call): string | number {
  const named = namesAfter(disk.changes).get(step.name ?? '');
  if (step.call === 'create') {
    if (named === undefined) {
      disk.changes.push({ to: step.name, file: disk.files.length });
      return disk.files.push({ versions: [''], flushed: 0 }) - 1;
    }
    if (step.isExclusive) return 'EEXIST';
    rewrite(disk.files[named]!, '');
    return named;
  }
  const opened = disk.files[file]!;
  if (step.call === 'write') rewrite(opened, text + opened.versions.at(-1)!.slice(text.length));
  else if (step.call === 'flush') opened.flushed = Math.max(opened.flushed, covers);
  else if (step.call === 'flush directory') disk.flushed = Math.max(disk.flushed, covers);
  else if (named === undefined) return 'ENOENT';
  else disk.changes.push({ from: step.name, to: step.to, file: named });
  return file;
}

function rewrite(file: File, text: string): void {
  file.versions.push(text);
  file.stale = undefined;
}

/** A failed flush marks the page clean, and does not write it. */
export function fail(disk: Disk, { step, file }: Call): void {
  const opened = disk.files[file];
  if (step.call === 'flush' && opened!.flushed < opened!.versions.length - 1) opened!.stale = '';
}

const cutTo = (text: string, { length }: string) => text.padEnd(length, '\0').slice(0, length);

function textsOf({ versions, flushed, stale }: File, losesPower: boolean): string[] {
  const sizes = versions.slice(losesPower ? flushed : -1);
  const sectors = stale === undefined ? sizes : [...sizes, stale];
  return [...new Set(sizes.flatMap((size) => sectors.map((sector) => cutTo(sector, size))))];
}

/** Everything that the next start can find. */
export function treesOf(disk: Disk, losesPower: boolean): Tree[] {
  const safe = losesPower ? disk.flushed : disk.changes.length;
  let survivors = [disk.changes.slice(0, safe)];
  for (const change of disk.changes.slice(safe)) survivors = survivors.flatMap((kept) => [kept, [...kept, change]]);
  const distinct = new Map(survivors.map(namesAfter).map((names) => [[...names].join(), names]));
  return [...distinct.values()].flatMap((names) => {
    let trees: Tree[] = [{}];
    for (const [name, file] of names)
      trees = trees.flatMap((tree) =>
        textsOf(disk.files[file]!, losesPower).map((text) => ({ ...tree, [name]: text })),
      );
    return trees;
  });
}
