import * as fs from 'node:fs';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import type { AttributeEffect, Attributes, Effect, FlushEffect, NameEffect } from '../../faults/disk/effects.ts';
import { LogView } from '../../faults/disk/log-view.ts';
import { PAGE, ROOT, type Inode, type View } from '../../faults/disk/view.ts';
import { realPath } from '../real-folder.ts';
import { exchange, linkThrough } from './name-calls.ts';
import { Names } from './names.ts';
import { pathOfDescriptor } from './namespace.ts';
import { identityOf } from './read-folder.ts';
import type { Rig } from './rig.ts';
import { run } from './tools.ts';

const { O_DIRECTORY, O_DSYNC, O_RDWR, O_SYNC } = fs.constants;
const O_TMPFILE = 0o20000000 | O_DIRECTORY;
const TIMES = ['atime', 'mtime', 'ctime', 'birthtime'] as const;

/** Makes the system calls of one boot's log on the mounted image, which must hold what that boot began with. */
export class Performer {
  readonly #rig: Rig;
  readonly #disk: Disk;
  readonly #names: Names;
  /** By inode id: where the log last mentions it. */
  readonly #lastUse = new Map<number, number>();
  readonly #descriptors = new Map<number, number>();
  readonly #byIdentity = new Map<string, Inode>();

  constructor(rig: Rig, disk: Disk) {
    this.#rig = rig;
    this.#disk = disk;
    this.#names = new Names(rig.mountPoint);
    this.#learn(disk.base, ROOT);
    disk.log.effects.forEach(
      (effect, at) => 'inode' in effect && effect.inode && this.#lastUse.set(effect.inode.id, at),
    );
  }

  perform(at: number): void {
    const effect = this.#disk.log.effects[at]!;
    try {
      this.#perform(effect, at);
    } catch (error) {
      if (error instanceof CannotCheck) throw error;
      throw new CannotCheck(
        `The real filesystem refused the ${effect.call} of ${effect.path}: ${(error as Error).message}`,
        'Only a history that the real filesystem can perform can be confirmed on it.',
      );
    }
  }

  writeBack(file: Inode, pages: readonly number[]): void {
    this.#rig.writeBack(this.#handle(file), pages);
  }

  /** The log holds no `close`, but ext4 and XFS start writeback at one. Files with no name must stay open. */
  closeNamed(): void {
    for (const id of this.#descriptors.keys()) if (this.#names.pathOf(id)) this.#close(id);
  }

  closeAll(): void {
    for (const id of this.#descriptors.keys()) this.#close(id);
  }

  /** The times, on the subject's clock, that a real file has at a cut. */
  timesOf(identity: string, cut: number): Attributes {
    const inode = this.#byIdentity.get(identity);
    const { base, log, startsAfter } = this.#disk;
    const view = new LogView(base, log, cut);
    return Object.fromEntries(TIMES.map((key) => [key, inode ? view.attribute(inode, key) : startsAfter]));
  }

  #perform(effect: Effect, at: number): void {
    if (effect.type === 'name') this.#changeName(effect, at);
    else if (effect.type === 'flush') this.#flush(effect);
    else if (effect.type === 'attributes') this.#setAttributes(effect);
    else if (effect.type === 'resize') fs.ftruncateSync(this.#open(effect.inode), effect.size);
    else if (effect.type === 'write') writeByPages(this.#open(effect.inode), effect.bytes, effect.offset);
  }

  #changeName(effect: NameEffect, at: number): void {
    const { inode, added, removed, replaced, exchanged, born } = effect;
    if (removed) this.#close(inode.id);
    const orphan = added ? (exchanged ? undefined : replaced) : removed && inode;
    if (orphan && orphan.kind !== 'symlink' && (this.#lastUse.get(orphan.id) ?? -1) > at) this.#open(orphan);

    if (born) this.#create(effect);
    else if (!added) (inode.kind === 'directory' ? fs.rmdirSync : fs.unlinkSync)(this.#names.pathAt(removed!));
    else if (!removed) this.#link(inode, this.#names.pathAt(added));
    else if (exchanged) exchange(this.#names.pathAt(removed), this.#names.pathAt(added));
    else fs.renameSync(this.#names.pathAt(removed), this.#names.pathAt(added));

    this.#names.move(inode, removed, added);
    if (replaced) this.#names.move(replaced, added, exchanged ? removed : undefined);
    if (born) this.#identify(inode);
  }

  #create({ inode, added, born }: NameEffect): void {
    const { mode, uid, gid } = born as Required<Attributes>;
    const path = added ? this.#names.pathAt(added) : this.#rig.mountPoint;
    if (inode.kind === 'symlink') fs.symlinkSync(realPath(inode.target!), path);
    else if (inode.kind === 'directory') fs.mkdirSync(path, mode);
    else this.#descriptors.set(inode.id, fs.openSync(path, added ? 'wx+' : O_TMPFILE | O_RDWR, mode));
    // This process's user and umask are not the subject's.
    const made = added ? path : this.#handle(inode);
    const isLink = inode.kind === 'symlink';
    const stats = isLink ? fs.lstatSync(made) : fs.statSync(made);
    if (stats.uid !== uid || stats.gid !== gid) (isLink ? fs.lchownSync : fs.chownSync)(made, uid, gid);
    if (!isLink && (stats.mode & 0o7777) !== mode) fs.chmodSync(made, mode);
  }

  #link(inode: Inode, to: Buffer): void {
    const path = this.#names.pathOf(inode.id);
    if (path) fs.linkSync(path, to);
    else linkThrough(this.#handle(inode), to);
  }

  #flush({ inode, range, call }: FlushEffect): void {
    // `sync` would also flush the machine's own filesystems.
    if (!inode) return run(['sync', '-f', this.#rig.mountPoint], 'It needs GNU coreutils.');
    const descriptor = this.#open(inode);
    if (!range) return (call === 'fdatasync' ? fs.fdatasyncSync : fs.fsyncSync)(descriptor);
    // The same bytes again under O_SYNC flush that range alone.
    const bytes = Buffer.alloc(range.end - range.start);
    fs.readSync(descriptor, bytes, 0, bytes.length, range.start);
    const synchronous = fs.openSync(this.#handle(inode), O_RDWR | (call === 'fdatasync' ? O_DSYNC : O_SYNC));
    try {
      fs.writeSync(synchronous, bytes, 0, bytes.length, range.start);
    } finally {
      fs.closeSync(synchronous);
    }
  }

  #setAttributes({ inode, call, values: { mode, uid = -1, gid = -1 } }: AttributeEffect): void {
    if (inode.kind === 'symlink') {
      const path = this.#names.pathOf(inode.id);
      return path && fs.lchownSync(path, uid, gid);
    }
    const descriptor = this.#open(inode);
    if (call === 'truncate') fs.ftruncateSync(descriptor, fs.fstatSync(descriptor).size);
    else if (call === 'utimes') fs.futimesSync(descriptor, new Date(), new Date());
    if (uid !== -1 || gid !== -1) fs.fchownSync(descriptor, uid, gid);
    if (mode !== undefined) fs.fchmodSync(descriptor, mode);
  }

  #learn(view: View, directory: Inode): void {
    for (const name of view.list(directory)) {
      const inode = view.lookup(directory, name)!;
      this.#names.move(inode, undefined, { directory, name });
      this.#identify(inode);
      if (inode.kind === 'directory') this.#learn(view, inode);
    }
  }

  #identify(inode: Inode): void {
    const path = this.#names.pathOf(inode.id);
    this.#byIdentity.set(identityOf(path ? fs.lstatSync(path) : fs.fstatSync(this.#open(inode))), inode);
  }

  #open({ id, kind }: Inode): number {
    if (!this.#descriptors.has(id))
      this.#descriptors.set(id, fs.openSync(this.#names.pathOf(id)!, kind === 'file' ? 'r+' : 'r'));
    return this.#descriptors.get(id)!;
  }

  #handle(inode: Inode): string {
    return pathOfDescriptor(this.#open(inode));
  }

  #close(id: number): void {
    const descriptor = this.#descriptors.get(id);
    if (this.#descriptors.delete(id)) fs.closeSync(descriptor!);
  }
}

/** One large write gets one large folio while memory allows, and its pages could not be written back apart. */
function writeByPages(descriptor: number, bytes: Buffer, offset: number): void {
  for (let done = 0; done < bytes.length;) {
    const length = Math.min(bytes.length - done, PAGE - ((offset + done) % PAGE));
    done += fs.writeSync(descriptor, bytes, done, length, offset + done);
  }
}
