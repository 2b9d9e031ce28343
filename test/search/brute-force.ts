// The crash model of docs/fault-model.md, written the plain way: whole copies, every cut, every combination.
// It shares no code with the engine, which it is the reference for.
import type { Call } from '../profiles/calls.ts';

const PAGE = 4096;

interface FileVersion {
  bytes: Buffer;
  /** The range that a write gave it. */
  written?: [number, number];
}

/** A directory is named by its path, since no program renames one. A file is a number. */
type Entry = number | 'directory';

interface NameChange {
  entry: Entry;
  from?: string;
  to?: string;
  isNew?: boolean;
  /** For a rename over a file: which version of the renamed file was current. */
  replacedAt?: number;
  addFlushed?: boolean;
  removeFlushed?: boolean;
  ownerFlushed?: boolean;
  fileFlushed?: boolean;
}

export interface Machine {
  durable: Map<string, Entry>;
  changes: NameChange[];
  /** Each file's versions since its last flush, the flushed one first. */
  files: FileVersion[][];
}

export type Tree = Record<string, Buffer | null>;

export class TooMany extends Error {}

const parentOf = (path: string) => (path.includes('/') ? path.slice(0, path.lastIndexOf('/')) : '.');

export function machineOf(tree: Tree): Machine {
  const files: FileVersion[][] = [];
  const entries = Object.entries(tree).map(([path, bytes]): [string, Entry] => [
    path,
    bytes ? files.push([{ bytes }]) - 1 : 'directory',
  ]);
  return { durable: new Map(entries), changes: [], files };
}

/** `kept` says of each change whether its new name, and the removal of its old one, survive. */
function namesOf({ durable, changes }: Machine, kept: [boolean, boolean][] = changes.map(() => [true, true])) {
  const names = new Map(durable);
  changes.forEach(({ entry, from, to }, place) => {
    const [added, removed] = kept[place]!;
    if (removed && from && (!to || names.get(from) === entry)) names.delete(from);
    if (added && to) names.set(to, entry);
  });
  return new Map([...names].filter(([path]) => parentOf(path) === '.' || names.get(parentOf(path)) === 'directory'));
}

/** The machine after each primitive effect of a call. A call that would fail has none. */
export function effectsOf(start: Machine, { op, path, to, fill, length = 0, offset = 0 }: Call): Machine[] {
  const steps: Machine[] = [];
  const step = (change: (machine: Machine) => unknown) => {
    const { durable, changes, files } = steps.at(-1) ?? start;
    const machine = { durable, changes: changes.map((one) => ({ ...one })), files: files.map((one) => [...one]) };
    change(machine);
    steps.push(machine);
  };
  const names = namesOf(start);
  const hasParent = (name: string) => parentOf(name) === '.' || names.get(parentOf(name)) === 'directory';
  let entry = path === '.' ? 'directory' : names.get(path);
  const current = () => (steps.at(-1) ?? start).files[entry as number]!.at(-1)!.bytes;
  const resize = (size: number) => {
    const bytes = Buffer.concat([current()], size);
    if (size !== current().length) step(({ files }) => files[entry as number]!.push({ bytes }));
  };
  const write = (at: number) => {
    const bytes = Buffer.concat([current()], Math.max(current().length, at + length)).fill(fill!, at, at + length);
    step(({ files }) => files[entry as number]!.push({ bytes, written: [at, at + length] }));
  };

  if (entry === undefined && hasParent(path) && ['writeFile', 'append', 'mkdir'].includes(op)) {
    const made = (entry = op === 'mkdir' ? 'directory' : start.files.length);
    step(({ files, changes }) => {
      if (made !== 'directory') files.push([{ bytes: Buffer.alloc(0) }]);
      changes.push({ entry: made, to: path, isNew: true });
    });
  }
  if (entry !== undefined && (op === 'fsync' || op === 'fdatasync')) step((machine) => flush(machine, path, entry));
  if (typeof entry !== 'number') return steps;
  if (op === 'writeFile' || op === 'truncate') resize(op === 'truncate' ? length : 0);
  if (op === 'writeFile' || op === 'append' || op === 'pwrite') write(op === 'pwrite' ? offset : current().length);
  if (op === 'unlink') step(({ changes }) => changes.push({ entry, from: path }));
  if (op === 'link' && hasParent(to!) && !names.has(to!)) step(({ changes }) => changes.push({ entry, to }));
  if (op === 'rename' && hasParent(to!) && names.get(to!) !== entry) {
    const replacedAt = names.has(to!) ? start.files[entry]!.length - 1 : undefined;
    step(({ changes }) => changes.push({ entry, from: path, to, replacedAt }));
  }
  return steps;
}

function flush({ files, changes }: Machine, path: string, entry: Entry) {
  if (entry !== 'directory') files[entry] = [{ bytes: files[entry]!.at(-1)!.bytes }];
  for (const change of changes) {
    if (entry !== 'directory' && change.entry === entry)
      Object.assign(change, { replacedAt: undefined, fileFlushed: !!change.to });
    if (change.to && parentOf(change.to) === path) change.addFlushed = true;
    if (change.from && parentOf(change.from) === path) change.addFlushed = change.removeFlushed = true;
  }
  for (const { to } of changes.filter((change) => change.fileFlushed))
    for (const made of changes) if (made.entry === 'directory' && made.to === parentOf(to!)) made.fileFlushed = true;
  keepName(changes, (change) => (entry === 'directory' ? change.to === path : change.entry === entry));
}

/** Follows a new file from its creation through its renames, and then goes on to its directory. */
function keepName(changes: NameChange[], isOwner: (change: NameChange) => boolean) {
  const birth = changes.find((change) => change.isNew && isOwner(change));
  if (!birth) return;
  birth.isNew = false;
  let naming = birth;
  for (const change of changes)
    if (change.entry === birth.entry && change.to && change.from === naming.to) naming = change;
  naming.ownerFlushed = true;
  keepName(changes, (change) => change.to === parentOf(naming.to!));
}

function product<T>(lists: T[][]): T[][] {
  if (lists.reduce((count, list) => count * list.length, 1) > 3000) throw new TooMany();
  return lists.reduce<T[][]>((all, list) => all.flatMap((some) => list.map((one) => [...some, one])), [[]]);
}

function survivingChanges({ changes }: Machine, has: (guarantee: string) => boolean): [boolean, boolean][][] {
  const isWhole = (change: NameChange) => change.fileFlushed && has('fsync-keeps-renames');
  const isHeld = (change: NameChange) =>
    change.addFlushed || isWhole(change) || (change.ownerFlushed && has('fsync-keeps-name'));
  if (has('ordered-names')) {
    const least = changes.findLastIndex(isHeld) + 1;
    const lengths = Array.from({ length: changes.length - least + 1 }, (_, more) => least + more);
    return lengths.map((length) => changes.map((_, place) => [place < length, place < length]));
  }
  return product(
    changes.map((change) => {
      const options: [boolean, boolean][] = [[true, true]];
      const crosses = change.from && change.to && parentOf(change.from) !== parentOf(change.to);
      if (crosses && !change.removeFlushed && !isWhole(change)) options.push([true, false]);
      if (!isHeld(change)) options.push([false, false]);
      return options;
    }),
  );
}

function contentsOf(versions: FileVersion[], firstSize: number, has: (guarantee: string) => boolean): Buffer[] {
  const lengths = versions.slice(firstSize).map(({ bytes }) => bytes.length);
  const sizes = new Set(lengths);
  for (let size = 0; size < Math.max(...lengths); size += PAGE) if (size > Math.min(...lengths)) sizes.add(size);
  versions.forEach(({ written, bytes }, place) => {
    if (!written || has('whole-pages')) return;
    const [from, end] = [Math.max(written[0], versions[place - 1]!.bytes.length), bytes.length];
    if (end <= versions[place - 1]!.bytes.length) return;
    for (const size of [from + 1, from + Math.floor((end - from) / 2), end - 1])
      if (size > from && size < end) sizes.add(size);
  });

  const block = has('whole-pages') ? PAGE : 512;
  const contents: Buffer[] = [];
  for (const size of sizes) {
    for (const garbage of has('no-stale-blocks') ? [false] : [false, true]) {
      const blocks = Array.from({ length: Math.ceil(size / block) }, (_, number) => {
        const [start, end] = [number * block, Math.min(size, (number + 1) * block)];
        const isWritten = ({ written }: FileVersion) => written && written[0] < start + block && written[1] > start;
        const isNew =
          garbage &&
          versions.slice(0, versions.findLastIndex(isWritten) + 1).some(({ bytes }) => bytes.length <= start);
        const held = isNew ? versions.slice(versions.findIndex(({ bytes }) => bytes.length > start)) : versions;
        const options = held.map(({ bytes }) => Buffer.concat([bytes.subarray(start, end)], end - start));
        return distinct(isNew ? [...options, Buffer.alloc(end - start, 0xa5)] : options);
      });
      contents.push(...product(blocks).map((parts) => Buffer.concat(parts)));
    }
  }
  return distinct(contents);
}

const distinct = (buffers: Buffer[]) => [
  ...new Map(buffers.map((bytes) => [bytes.toString('latin1'), bytes])).values(),
];

/** Every machine that a power cut can leave. */
export function afterPowerCut(machine: Machine, guarantees: readonly string[]): Machine[] {
  const has = (guarantee: string) => guarantees.includes(guarantee);
  return survivingChanges(machine, has).flatMap((kept) => {
    const durable = namesOf(machine, kept);
    const named = new Set(durable.values());
    const contents = machine.files.map((versions, file) => {
      if (!named.has(file)) return [Buffer.alloc(0)];
      const replacing = machine.changes.filter((it, place) => it.entry === file && kept[place]![0]);
      return contentsOf(
        versions,
        has('replace-keeps-size') ? Math.max(0, ...replacing.map((it) => it.replacedAt ?? 0)) : 0,
        has,
      );
    });
    return product(contents).map((all) => ({ durable, changes: [], files: all.map((bytes) => [{ bytes }]) }));
  });
}

export function treeOf(machine: Machine): Tree {
  return Object.fromEntries(
    [...namesOf(machine)].map(([path, entry]) => [
      path,
      entry === 'directory' ? null : machine.files[entry]!.at(-1)!.bytes,
    ]),
  );
}
