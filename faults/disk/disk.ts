/**
 * A disk is an earlier disk and a log of what one boot has done to it: names made and removed, bytes written, flushes.
 * Nothing is ever changed in place. So the disk as it was at any cut can be read from the same log, and the views in
 * crash/ decide, as they are asked, what a crash there would have kept.
 */
import { CannotCheck } from '../../base/cannot-check.ts';
import { present } from '../../base/invariant.ts';
import { Actors, type Actor } from './actors.ts';
import type { Attributes, ByteRange, Effect, FlushEffect, Slot } from './effects.ts';
import { holesIn } from './holes.ts';
import { DiskError, type FallibleCall, type FaultInjector, type CallFailure } from './injector.ts';
import { LogView } from './log-view.ts';
import { Log } from './log.ts';
import { DIR_NAME, HOME_NAME, PAGE, ROOT, TEMPORARY_NAME, type Inode, type View } from './view.ts';

export const MOST_EFFECTS = 1_000_000;
export const MOST_BYTES_WRITTEN: number = 2 ** 31;

// Each boot numbers its inodes from its own base, so that they do not depend on what earlier boots did.
const IDS_PER_BOOT = 2 ** 20;

const CALL_THAT_MAKES = { file: 'create', directory: 'mkdir', symlink: 'symlink' } as const;

export interface NewInode {
  readonly kind: Inode['kind'];
  readonly mode: number;
  readonly target?: string | undefined;
  /** The owner, if not the user who started the process. */
  readonly uid?: number | undefined;
  readonly gid?: number | undefined;
  /** Default: as its directory. */
  readonly isTemporary?: true | undefined;
}

export interface FlushScope {
  /** A write under O_SYNC or O_DSYNC flushes only its own bytes. */
  readonly range?: ByteRange;
  /** What `beginFlush` gave, for a flush that was asked for earlier. */
  readonly began?: number;
  /** An earlier flush's error, with which this one ends. */
  readonly passedOn?: string | undefined;
}

const NO_ERRORS: readonly string[] = [];

const OWNER = { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };

const NOTHING: View = {
  lookup: () => undefined,
  list: () => [],
  size: () => 0,
  read: () => Buffer.alloc(0),
  attribute: (_, key) => (key === 'mode' ? 0o755 : key === 'uid' || key === 'gid' ? OWNER[key] : 0),
  links: () => 0,
};

/**
 * The disk of a running boot: it answers as the page cache does, and logs each primitive effect. It checks nothing:
 * callers apply the rules of their system call first. Each `path` is text for people, relative to `dir`.
 */
export class Disk extends LogView {
  /** No time on the disk is later than this, in milliseconds. */
  startsAfter = 0;
  /** When the boot starts, if that is fixed. */
  startsAt: number | undefined;
  /** Who makes the effects that follow, and who made each so far. */
  actor: Actor | undefined;
  actors: Actors | undefined;
  /** Whether the subject has read its pid, and so could have stored it. */
  hasShownPid = false;
  clock: () => number = () => this.startsAfter;
  /** The subject's `file:line` for the effects that follow. */
  site: string | undefined;
  stack: readonly string[] | undefined;
  injector: FaultInjector | undefined;
  afterEffect: ((effect: Effect) => void) | undefined;
  /** The subject's file watchers. */
  watchers: Set<(effect: Effect) => void> | undefined;
  /** Set when a limit was passed, in case the subject swallows the error. */
  refusal: CannotCheck | undefined;
  #nextId: number;
  #bytesWritten = 0;
  #adopted = 0;

  constructor(base: View, bootNumber: number, log?: Log) {
    const firstId = ROOT.id + 1 + bootNumber * IDS_PER_BOOT;
    super(base, log ?? new Log(firstId), Infinity);
    this.#nextId = firstId;
  }

  /** A disk that holds only the empty folder `dir`. */
  static empty(): Disk {
    const disk = new Disk(NOTHING, 0);
    disk.create({ directory: ROOT, name: DIR_NAME }, { kind: 'directory', mode: 0o755 }, '.');
    return disk;
  }

  /** A disk that holds an empty home and an empty temporary folder too. */
  static withHome(disk: Disk = Disk.empty()): Disk {
    const folder = { kind: 'directory', mode: 0o700 } as const;
    disk.create({ directory: ROOT, name: HOME_NAME }, folder, '~');
    disk.create({ directory: ROOT, name: TEMPORARY_NAME }, { ...folder, isTemporary: true }, '$TMPDIR');
    return disk;
  }

  /** Of so many disks that stand for one, each numbers the inodes that it makes from a share of its own. */
  takeShareOfInodes(share: number, shares: number): void {
    this.#nextId += share * Math.floor(IDS_PER_BOOT / shares);
  }

  /** Logs an effect that another of them made. */
  adopt(effect: Effect): void {
    this.#adopted++;
    this.#add(effect);
  }

  /** How many of the log's effects it did not adopt. */
  get ownEffects(): number {
    return this.log.effects.length - this.#adopted;
  }

  /** The disk as it is now, whatever follows. */
  snapshot(): View {
    return new LogView(this.base, this.log, this.log.effects.length);
  }

  dirtyPages(file: Inode): readonly number[] {
    return this.log.files.get(file.id)?.dirtyPages() ?? [];
  }

  /** The errors of its failed flushes so far that every open descriptor must hear of. */
  sharedErrors(file: Inode): readonly string[] {
    return this.log.sharedErrors?.get(file.id) ?? NO_ERRORS;
  }

  /** Bytes of one dirty page, as its last flush left them. */
  durableBytes(file: Inode, offset: number, length: number): Buffer {
    const record = present(this.log.files.get(file.id), 'a file with dirty pages was written');
    return record.read(this.base, record.durableCut(Math.floor(offset / PAGE), Infinity), offset, length);
  }

  /** Without a slot the file has no name, as with O_TMPFILE. */
  create(
    added: Slot | undefined,
    { kind, mode, target, uid = OWNER.uid, gid = OWNER.gid, isTemporary = added?.directory.isTemporary }: NewInode,
    path: string,
  ): Inode {
    const call = CALL_THAT_MAKES[kind];
    this.#attempt({ call, path, grows: true });
    const id = this.#nextId++;
    const inode = isTemporary ? { id, kind, target, isTemporary } : { id, kind, target };
    const time = this.clock();
    const born = { mode, uid, gid, atime: time, mtime: time, birthtime: time };
    this.#add({ type: 'name', call, path, time, site: this.site, inode, added, born });
    return inode;
  }

  link(added: Slot, inode: Inode, path: string): void {
    this.#attempt({ call: 'link', path, grows: true });
    this.#add({ type: 'name', call: 'link', path, time: this.clock(), site: this.site, inode, added });
  }

  /** Throws if an injected error strikes a call that adds nothing to the disk. */
  attempt(call: FallibleCall['call'], path: string): void {
    this.#attempt({ call, path, grows: false });
  }

  /** Removes a name that exists, of a file or an empty directory. */
  unlink(removed: Slot, path: string): void {
    const inode = this.#inodeIn(removed);
    const call = inode.kind === 'directory' ? 'rmdir' : 'unlink';
    this.#add({ type: 'name', call, path, time: this.clock(), site: this.site, inode, removed });
  }

  /** The two names must not hold the same inode. With `exchanged` they swap. */
  rename(removed: Slot, added: Slot, path: string, to: string, exchanged = false): void {
    const inode = this.#inodeIn(removed);
    const replaced = this.lookup(added.directory, added.name);
    this.#attempt({ call: 'rename', path: to, grows: !replaced });
    const made = { call: 'rename', path, time: this.clock(), site: this.site };
    this.#add({ type: 'name', ...made, inode, added, removed, replaced, exchanged, to });
  }

  /** Copies the bytes. Returns how many were written: fewer than given when the disk fills up. */
  write(inode: Inode, offset: number, source: Uint8Array, path: string): number {
    const requested = source.length;
    if (requested === 0) return 0;
    const sizeBefore = this.size(inode);
    const failure = this.injector && this.#attempt(this.#fallibleWrite(inode, offset, requested, sizeBefore, path));
    this.#bytesWritten += requested;
    if (this.#bytesWritten > MOST_BYTES_WRITTEN) this.#refuse('wrote more than 2 GiB');
    const bytes = Buffer.from(failure?.type === 'short' ? source.subarray(0, failure.written) : source);
    const time = this.clock();
    this.#add({
      type: 'write',
      call: 'write',
      path,
      time,
      site: this.site,
      inode,
      offset,
      bytes,
      sizeBefore,
      requested,
    });
    return bytes.length;
  }

  resize(inode: Inode, size: number, path: string): void {
    const sizeBefore = this.size(inode);
    const time = this.clock();
    if (size === sizeBefore) this.setAttributes(inode, { mtime: time }, 'truncate', path);
    else this.#add({ type: 'resize', call: 'truncate', path, time, site: this.site, inode, size, sizeBefore });
  }

  setAttributes(inode: Inode, values: Attributes, call: string, path: string): void {
    this.#add({ type: 'attributes', call, path, time: this.clock(), site: this.site, inode, values });
  }

  /** A flush need cover only what came before it was asked for. Gives that moment. */
  beginFlush(): number {
    return this.log.effects.length;
  }

  /** fsync or fdatasync of a file or directory, or with no inode, sync. */
  flush(inode: Inode | undefined, call: string, path: string, { range, began, passedOn }: FlushScope = {}): void {
    const dirty = this.injector && inode ? this.dirtyPages(inode) : [];
    const failure = this.injector?.({ call: 'fsync', path, grows: false, dirty: dirty.length > 0 });
    const fails = failure?.type === 'error';
    if (fails && failure.reverts) this.#revert(present(inode, 'only the flush of one file reverts'), dirty, path);
    const outcome: FlushEffect['outcome'] = fails ? 'failed' : failure ? 'dropped' : 'done';
    const overlapped = began === undefined ? 0 : this.log.effects.length - began;
    const flush = {
      type: 'flush',
      call,
      path,
      time: this.clock(),
      site: this.site,
      inode,
      range,
      overlapped,
      outcome,
    } as const;
    if (fails) this.#add(failure.tellsAll ? { ...flush, sharedError: failure.code } : flush);
    else this.#add(passedOn ? { ...flush, passedOn } : flush);
    const code = fails ? failure.code : passedOn;
    if (code) throw new DiskError(code);
  }

  /** Logs what was done on a copy of this disk, as it is now. The inodes that were made there get ids of this one's. */
  absorb(effects: readonly Effect[]): void {
    const twins = new Map<number, Inode>();
    const twinOf = (inode: Inode): Inode => twins.get(inode.id) ?? inode;
    const slotOf = (slot: Slot | undefined): Slot | undefined => slot && { ...slot, directory: twinOf(slot.directory) };
    for (const effect of effects) {
      if (effect.type === 'name') {
        const { inode, born, added, removed, replaced } = effect;
        while (this.log.names.changesOf.has(this.#nextId)) this.#nextId++;
        if (born) twins.set(inode.id, { ...inode, id: this.#nextId++ });
        const names = { added: slotOf(added), removed: slotOf(removed), replaced: replaced && twinOf(replaced) };
        this.#add({ ...effect, inode: twinOf(inode), ...names });
      } else this.#add(effect.type !== 'refusal' && effect.inode ? { ...effect, inode: twinOf(effect.inode) } : effect);
    }
  }

  /** Puts back in the page cache what the disk holds, as btrfs does when a flush fails. */
  #revert(inode: Inode, pages: readonly number[], path: string): void {
    const sizeBefore = this.size(inode);
    const made = { call: 'revert', path, time: this.clock(), site: this.site };
    for (const number of pages) {
      const offset = number * PAGE;
      const requested = Math.min(PAGE, sizeBefore - offset);
      if (requested <= 0) continue;
      const bytes = this.durableBytes(inode, offset, requested);
      this.#add({ type: 'write', ...made, inode, offset, bytes, sizeBefore, requested });
    }
  }

  #fallibleWrite(inode: Inode, offset: number, length: number, size: number, path: string): FallibleCall {
    const holes = holesIn(this, inode, offset, Math.min(offset + length, size));
    const grows = offset + length > size || holes !== undefined;
    return { call: 'write', path, grows, write: { offset, length, size, holes } };
  }

  #inodeIn({ directory, name }: Slot): Inode {
    return present(this.lookup(directory, name), 'a name that is removed exists');
  }

  #attempt(attempt: FallibleCall): CallFailure | undefined {
    const failure = this.injector?.(attempt);
    if (failure?.type !== 'error') return failure;
    const { call, path } = attempt;
    this.#add({ type: 'refusal', call, path, time: this.clock(), site: this.site, code: failure.code });
    throw new DiskError(failure.code);
  }

  #add(made: Effect): void {
    const effect = this.stack && this.stack[0] === made.site ? { ...made, stack: this.stack } : made;
    if (this.log.effects.length >= MOST_EFFECTS) this.#refuse('made more than 1,000,000 changes');
    if (this.actor) (this.actors ??= new Actors()).note(this.log.effects.length, this.actor);
    this.log.add(effect);
    if (this.watchers) for (const watcher of this.watchers) watcher(effect);
    this.afterEffect?.(effect);
  }

  #refuse(excess: string): never {
    throw (this.refusal ??= new CannotCheck(
      `The subject ${excess} in one boot, which is past the simulated disk's limit.`,
      'Use fewer or smaller operations: crash bugs show in small histories.',
    ));
  }
}
