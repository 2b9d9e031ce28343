import * as fs from 'node:fs';
import { CannotCheck } from '../../base/cannot-check.ts';
import { present } from '../../base/invariant.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import type { AttributeEffect, Attributes, Effect, FlushEffect, NameEffect } from '../../faults/disk/effects.ts';
import { LogView } from '../../faults/disk/log-view.ts';
import { PAGE, ROOT, type Inode, type View } from '../../faults/disk/view.ts';
import { realPath } from '../real-folder.ts';
import { exchange, linkThrough } from './raw-calls.ts';
import { InodePaths } from './inode-paths.ts';
import { pathOfDescriptor } from '../mount-namespace.ts';
import { identityOf } from './read-folder.ts';
import type { LoopDevice } from './loop-device.ts';
import { run } from './tools.ts';

const { O_DIRECTORY, O_DSYNC, O_RDWR, O_SYNC } = fs.constants;
const O_TMPFILE = 0o20000000 | O_DIRECTORY;
const TIMES = ['atime', 'mtime', 'ctime', 'birthtime'] as const;

/** Makes the system calls of one boot's log on the mounted image, which must hold what that boot began with. */
export class LogReplayer {
  readonly #device: LoopDevice;
  readonly #disk: Disk;
  readonly #names: InodePaths;
  /** By inode id: where the log last mentions it. */
  readonly #lastUse = new Map<number, number>();
  readonly #descriptors = new Map<number, number>();
  readonly #byIdentity = new Map<string, Inode>();

  constructor(device: LoopDevice, disk: Disk) {
    this.#device = device;
    this.#disk = disk;
    this.#names = new InodePaths(device.mountPoint);
    this.#learn(disk.base, ROOT);
    for (const [at, effect] of disk.log.effects.entries()) {
      if ('inode' in effect && effect.inode) this.#lastUse.set(effect.inode.id, at);
    }
  }

  replay(at: number): void {
    const effect = present(this.#disk.log.effects[at], 'the effect is in the log');
    try {
      this.#replay(effect, at);
    } catch (error) {
      if (error instanceof CannotCheck) throw error;
      throw new CannotCheck(
        `The real filesystem refused the ${effect.call} of ${effect.path}: ${(error as Error).message}`,
        'Only a history that the real filesystem can perform can be confirmed on it.',
      );
    }
  }

  writeBack(file: Inode, pages: readonly number[]): void {
    this.#device.writeBack(this.#handle(file), pages);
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

  #replay(effect: Effect, at: number): void {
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
    else if (!added) this.#remove(inode, this.#names.pathAt(present(removed, 'a change of names adds or removes one')));
    else if (!removed) this.#link(inode, this.#names.pathAt(added));
    else if (exchanged) exchange(this.#names.pathAt(removed), this.#names.pathAt(added));
    else fs.renameSync(this.#names.pathAt(removed), this.#names.pathAt(added));

    this.#names.move(inode, removed, added);
    if (replaced) this.#names.move(replaced, added, exchanged ? removed : undefined);
    if (born) this.#identify(inode);
  }

  #create({ inode, added, born }: NameEffect): void {
    const { mode, uid, gid } = born as Required<Attributes>;
    const path = added ? this.#names.pathAt(added) : this.#device.mountPoint;
    if (inode.kind === 'symlink') fs.symlinkSync(realPath(present(inode.target, 'a symbolic link has a target')), path);
    else if (inode.kind === 'directory') fs.mkdirSync(path, mode);
    else this.#descriptors.set(inode.id, fs.openSync(path, added ? 'wx+' : O_TMPFILE | O_RDWR, mode));
    // This process's user and umask are not the subject's.
    const made = added ? path : this.#handle(inode);
    const isLink = inode.kind === 'symlink';
    const stats = isLink ? fs.lstatSync(made) : fs.statSync(made);
    if (stats.uid !== uid || stats.gid !== gid) (isLink ? fs.lchownSync : fs.chownSync)(made, uid, gid);
    if (!isLink && (stats.mode & 0o7777) !== mode) fs.chmodSync(made, mode);
  }

  #remove(inode: Inode, path: Buffer): void {
    if (inode.kind === 'directory') fs.rmdirSync(path);
    else fs.unlinkSync(path);
  }

  #link(inode: Inode, to: Buffer): void {
    const path = this.#names.pathOf(inode.id);
    if (path) fs.linkSync(path, to);
    else linkThrough(this.#handle(inode), to);
  }

  #flush({ inode, range, call }: FlushEffect): void {
    // `sync` would also flush the machine's own filesystems.
    if (!inode) return run(['sync', '-f', this.#device.mountPoint], 'It needs GNU coreutils.');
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
      if (path) fs.lchownSync(path, uid, gid);
      return;
    }
    const descriptor = this.#open(inode);
    if (call === 'truncate') fs.ftruncateSync(descriptor, fs.fstatSync(descriptor).size);
    else if (call === 'utimes') fs.futimesSync(descriptor, new Date(), new Date());
    if (uid !== -1 || gid !== -1) fs.fchownSync(descriptor, uid, gid);
    if (mode !== undefined) fs.fchmodSync(descriptor, mode);
  }

  #learn(view: View, directory: Inode): void {
    for (const name of view.list(directory)) {
      const inode = present(view.lookup(directory, name), 'a listed name is there');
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
    let descriptor = this.#descriptors.get(id);
    if (descriptor === undefined) {
      const path = present(this.#names.pathOf(id), 'a file that lost its last name was kept open');
      descriptor = fs.openSync(path, kind === 'file' ? 'r+' : 'r');
      this.#descriptors.set(id, descriptor);
    }
    return descriptor;
  }

  #handle(inode: Inode): string {
    return pathOfDescriptor(this.#open(inode));
  }

  #close(id: number): void {
    const descriptor = this.#descriptors.get(id);
    if (descriptor !== undefined) fs.closeSync(descriptor);
    this.#descriptors.delete(id);
  }
}

/** One large write gets one large folio while memory allows, and its pages could not be written back apart. */
function writeByPages(descriptor: number, bytes: Buffer, offset: number): void {
  for (let done = 0; done < bytes.length;) {
    const length = Math.min(bytes.length - done, PAGE - ((offset + done) % PAGE));
    done += fs.writeSync(descriptor, bytes, done, length, offset + done);
  }
}
