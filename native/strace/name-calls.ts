import { CannotCheck } from '../../base/cannot-check.ts';
import type { NewInode } from '../../faults/disk/disk.ts';
import type { Attributes } from '../../faults/disk/effects.ts';
import { resize } from './data-calls.ts';
import type { CallContext, Meaning } from './call-context.ts';
import { numberOf } from './parser.ts';
import type { TracedPath } from './paths.ts';
import { forget, type Staged } from './staging.ts';
import { executed } from './tasks.ts';

export const BOOT_ID = '/proc/sys/kernel/random/boot_id';

const HERE = 'AT_FDCWD';
const NO_FOLLOW = 'AT_SYMLINK_NOFOLLOW';

/** Older calls, as the `*at` call that does the same. Linux lacks the last two, and strace lets them pass. */
export const OLDER_FORMS: Record<string, (args: readonly string[]) => [string, ...(string | undefined)[]]> = {
  open: (args) => ['openat', HERE, ...args],
  creat: ([path, mode]) => ['openat', HERE, path, 'O_WRONLY|O_CREAT|O_TRUNC', mode],
  openat2: ([from, path, how = '']) => ['openat', from, path, how, /mode=(\d+)/.exec(how)?.[1]],
  stat: ([path]) => ['newfstatat', HERE, path],
  lstat: ([path]) => ['newfstatat', HERE, path, '', NO_FOLLOW],
  fstat: ([descriptor]) => ['newfstatat', descriptor, '""'],
  statx: ([from, path, flags]) => ['newfstatat', from, path, '', flags],
  access: (args) => ['faccessat', HERE, ...args],
  faccessat2: (args) => ['faccessat', ...args],
  statfs: ([path]) => ['faccessat', HERE, path],
  readlink: ([path]) => ['faccessat', HERE, path, '', NO_FOLLOW],
  readlinkat: ([from, path]) => ['faccessat', from, path, '', NO_FOLLOW],
  chown: ([path]) => ['faccessat', HERE, path],
  lchown: ([path]) => ['faccessat', HERE, path, '', NO_FOLLOW],
  fchownat: ([from, path, , , flags]) => ['faccessat', from, path, '', flags],
  execve: ([path]) => ['execveat', HERE, path],
  mkdir: (args) => ['mkdirat', HERE, ...args],
  mknod: (args) => ['mknodat', HERE, ...args],
  symlink: ([target, path]) => ['symlinkat', target, HERE, path],
  link: ([from, to]) => ['linkat', HERE, from, HERE, to],
  unlink: ([path]) => ['unlinkat', HERE, path],
  rmdir: ([path]) => ['unlinkat', HERE, path, 'AT_REMOVEDIR'],
  rename: ([from, to]) => ['renameat2', HERE, from, HERE, to],
  renameat: (args) => ['renameat2', ...args],
  chmod: (args) => ['fchmodat', HERE, ...args],
  fchmodat2: (args) => ['fchmodat', ...args],
  utime: ([path, times]) => ['utimensat', HERE, path, times],
  utimes: (args) => ['utimensat', HERE, ...args],
  futimesat: (args) => ['utimensat', ...args],
  fchmod: ([descriptor, mode]) => ['fchmodat', descriptor, '""', mode],
  getxattr: ([path, name]) => ['getxattrat', HERE, path, '', name],
  lgetxattr: ([path, name]) => ['getxattrat', HERE, path, NO_FOLLOW, name],
  fgetxattr: ([descriptor, name]) => ['getxattrat', descriptor, '""', '', name],
  getdents: (args) => ['getdents64', ...args],
  chdir: (args) => ['chdirat', HERE, ...args],
  truncate: (args) => ['truncateat', HERE, ...args],
};

function create(it: CallContext, place: TracedPath, made: NewInode): TracedPath {
  if (!it.ok || !place.slot) return place;
  it.around.changing(place.slot.directory);
  return { ...place, inode: it.disk.create(place.slot, made, it.text(place)) };
}

function modeOf(it: CallContext, index: number): number {
  return numberOf(/\d+$/.exec(it.args[index] ?? '')?.[0] ?? '0') & 0o7777 & ~it.task.context.umask;
}

function look(it: CallContext, follow: boolean): TracedPath {
  const place = it.place(0, follow);
  if (place.inode) it.disk.attribute(place.inode, 'mode');
  return place;
}

function stagedAt(it: CallContext, place: TracedPath): Staged | undefined {
  if (place.inode) return undefined;
  const { paths, staging } = it.around;
  if (it.has(2, 'O_TMPFILE')) return staging.opened(undefined, true);
  const path = paths.absolute(place);
  const isEmpty = it.has(2, 'O_TRUNC') || (it.has(2, 'O_CREAT') && it.has(2, 'O_EXCL'));
  return /^\/dev\/[^/]*$/.test(path) ? undefined : staging.opened(path, isEmpty);
}

function setAttributes(it: CallContext, place: TracedPath, values: Attributes, call: string): void {
  if (it.ok && place.inode) it.disk.setAttributes(place.inode, values, call, it.text(place));
}

/** A name that ends in `-shm` is scratch because SQLite's is, and SQLite opens its `-wal` first. */
function doubtSharedMemory(it: CallContext, place: TracedPath): void {
  const directory = place.parent?.inode;
  if (!directory || it.disk.lookup(directory, place.name.replace(/shm$/, 'wal'))) return;
  it.around.caveats.add(
    'native-assumed-scratch',
    `${it.text(place)} was taken for SQLite's shared memory by its name: it is not recorded, and is gone after a reopen.`,
  );
}

function movedOntoDisk(it: CallContext, place: TracedPath): CannotCheck {
  return new CannotCheck(
    `${it.text(place)} was moved or linked from a file that is not recorded: one outside dir, or a scratch file.`,
    'Have the program make its temporary files inside dir, under names that are not scratch.',
  );
}

/** Calls that take a path. One that fails has still looked its names up. */
export const NAME_CALLS: Record<string, Meaning> = {
  openat(it) {
    let place = look(it, !it.has(2, 'O_NOFOLLOW') && !(it.has(2, 'O_CREAT') && it.has(2, 'O_EXCL')));
    if (!it.ok) return;
    if (place.name === 'boot_id' && it.around.paths.absolute(place) === BOOT_ID) it.around.readsBootId = true;
    if (place.mounted && !place.slot && place.name.endsWith('-shm')) doubtSharedMemory(it, place);
    const made = { kind: 'file', mode: modeOf(it, 3) } as const;
    if (it.has(2, 'O_TMPFILE')) {
      const unnamed = { parent: place, name: '(unnamed)', mounted: place.mounted };
      place = { ...unnamed, inode: place.inode && it.disk.create(undefined, made, it.text(unnamed)) };
    } else if (!place.inode && it.has(2, 'O_CREAT')) place = create(it, place, made);
    else if (it.has(2, 'O_TRUNC')) resize(it, place, 0);
    if (it.call.injected) return;
    const syncs = /O_D?SYNC/.exec(it.argument(2))?.[0];
    const file = {
      place,
      offset: 0,
      isWritable: /O_RDWR|O_WRONLY/.test(it.argument(2)),
      appends: it.has(2, 'O_APPEND'),
      syncs,
      staged: stagedAt(it, place),
    };
    it.task.descriptors.set(it.call.result, { file, closesOnExec: it.has(2, 'O_CLOEXEC') });
  },
  newfstatat(it) {
    const { inode } = look(it, !it.has(3, NO_FOLLOW));
    if (inode?.kind !== 'file') return;
    it.disk.size(inode);
    it.disk.links(inode);
  },
  faccessat: (it) => void look(it, !it.has(3, NO_FOLLOW)),
  getxattrat(it) {
    const place = look(it, !it.has(2, NO_FOLLOW));
    if (!it.ok || !place.inode || !it.around.isReading || !it.byteString(3).startsWith('user.')) return;
    throw new CannotCheck(
      `The recovery reads an extended attribute of ${it.text(place)}, and those are not recorded.`,
      'Configure the program to keep its state in files.',
    );
  },
  getdents64(it) {
    const inode = it.descriptor(0)?.place.inode;
    if (inode?.kind !== 'directory') return;
    // An entry shows its type too.
    for (const name of it.disk.list(inode)) it.disk.lookup(inode, name);
  },
  execveat(it) {
    const { inode, name } = look(it, true);
    it.readWhole(inode);
    if (it.ok) executed(it.task, name);
  },
  chdirat(it) {
    const place = it.place(0, true);
    if (it.ok) it.task.context.cwd = place;
  },
  truncateat(it) {
    const place = it.place(0, true);
    if (it.ok && !place.inode) forget(it.around.staging.opened(it.around.paths.absolute(place), false));
    if (it.ok) resize(it, place, Number(it.args[2]));
  },
  mkdirat: (it) => void create(it, it.place(0, false), { kind: 'directory', mode: modeOf(it, 2) }),
  mknodat(it) {
    const place = it.place(0, false);
    if (!/S_IF(?!REG)/.test(it.argument(2))) create(it, place, { kind: 'file', mode: modeOf(it, 2) });
  },
  symlinkat(it) {
    const place = it.place(1, false);
    const target = it.byteString(0);
    if (it.ok && !place.mounted) it.around.paths.outsideLinks.set(it.around.paths.absolute(place), target);
    create(it, place, { kind: 'symlink', mode: 0o777, target });
  },
  linkat(it) {
    const [{ inode }, to] = [it.place(0, it.has(4, 'AT_SYMLINK_FOLLOW')), it.place(2, false)];
    if (!it.ok || !to.slot) return;
    if (!inode) throw movedOntoDisk(it, to);
    it.around.changing(to.slot.directory);
    it.disk.link(to.slot, inode, it.text(to));
  },
  unlinkat(it) {
    const place = it.place(0, false);
    if (place.inode?.kind === 'directory' && it.has(2, 'AT_REMOVEDIR')) it.disk.list(place.inode);
    if (!it.ok) return;
    if (!place.mounted) it.around.paths.outsideLinks.delete(it.around.paths.absolute(place));
    if (!place.slot || !place.inode) return it.around.staging.moved(it.around.paths.absolute(place));
    it.around.changing(place.slot.directory);
    it.disk.unlink(place.slot, it.text(place));
  },
  renameat2(it) {
    const [from, to] = [it.place(0, false), it.place(2, false)];
    const exchanges = it.has(4, 'RENAME_EXCHANGE');
    if (it.ok && !to.slot) it.around.staging.moved(it.around.paths.absolute(from), it.around.paths.absolute(to));
    if (to.inode?.kind === 'directory' && !exchanges) it.disk.list(to.inode);
    if (!it.ok || from.inode?.id === to.inode?.id) {
      if (it.ok && to.slot && !to.inode && !from.slot) throw movedOntoDisk(it, to);
      return;
    }
    if (!from.slot || !from.inode) throw movedOntoDisk(it, to);
    it.around.changing(from.slot.directory);
    if (!to.slot) return it.disk.unlink(from.slot, it.text(from));
    it.around.changing(to.slot.directory);
    const [source, target] = [
      { ...from, inode: undefined },
      { ...to, inode: undefined },
    ];
    it.disk.rename(from.slot, to.slot, it.text(source), it.text(target), exchanges);
    it.around.paths.moved.set(from.inode.id, target);
    if (exchanges && to.inode) it.around.paths.moved.set(to.inode.id, source);
  },
  fchmodat: (it) => setAttributes(it, it.place(0, true), { mode: numberOf(it.args[2]) & 0o7777 }, 'chmod'),
  utimensat(it) {
    const times = it.argument(2);
    const given = times === 'NULL' ? ['UTIME_NOW', 'UTIME_NOW'] : times.match(/UTIME_\w+|time=-?\d+|tv_sec=.*?\}/g);
    const values: Partial<Record<'atime' | 'mtime', number>> = {};
    for (const [index, key] of (['atime', 'mtime'] as const).entries()) {
      const [, seconds, unit, fraction = 0] = /=(-?\d+)(?:, tv_([nu])sec=(\d+))?/.exec(given?.[index] ?? '') ?? [];
      if (seconds) values[key] = Number(seconds) * 1000 + Number(fraction) / (unit === 'u' ? 1e3 : 1e6);
      else if (given?.[index] === 'UTIME_NOW') values[key] = it.disk.clock();
    }
    setAttributes(it, it.place(0, !it.has(3, NO_FOLLOW)), values, 'utimes');
  },
};
