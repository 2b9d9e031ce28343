import * as fs from 'node:fs';
import { resolve } from 'node:path';
import { CannotCheck } from '../../base/cannot-check.ts';
import { present } from '../../base/invariant.ts';
import { ROOT, type Inode, type View } from '../../faults/disk/view.ts';
import { DIR_NAME } from '../../faults/machine.ts';
import { byteString, chunksOf, entriesOf, holdsSameBytes, realPath } from '../real-folder.ts';
import { makeFolder } from '../../base/make-folder.ts';

/** `dir` in a workspace or on the simulated disk. Neither outlives the check. */
const FORMER_DIR = new RegExp(`^(/.*/powercut-\\d+-\\w+/mount|(?:/[A-Z]:)?/sys/powercut)/${DIR_NAME}(?=/|$)`);

/**
 * Writes what the view holds under `dir` into a real folder, which must be empty or missing. A symbolic link that leads
 * into `dir` by an absolute path is made to lead into that folder.
 */
export function writeView(view: View, folder: string): void {
  makeFolder(folder);
  if (fs.readdirSync(folder).length > 0) {
    throw new CannotCheck(`${folder} is not empty.`, 'Name an empty folder, or one that does not exist yet.');
  }
  const dir = view.lookup(ROOT, DIR_NAME);
  const home = byteString(resolve(folder));
  if (dir) mirror(view, dir, folder, (target) => target.replace(FORMER_DIR, () => home));
}

type Repoint = (target: string) => string;

/** Makes a real folder equal to a directory of the view. It removes what is extra and leaves what is right already. */
export function mirror(view: View, directory: Inode, folder: string, repoint: Repoint = (target) => target): void {
  new Mirror(view, repoint).directory(directory, byteString(folder), fs.statSync(folder), []);
}

class Mirror {
  readonly #view: View;
  readonly #repoint: Repoint;
  /** By inode id: the first real name of each file, for its hard links. */
  readonly #placed = new Map<number, Buffer>();
  readonly #keptRealInodes = new Set<number>();

  constructor(view: View, repoint: Repoint) {
    this.#view = view;
    this.#repoint = repoint;
  }

  directory(inode: Inode, path: string, found: fs.Stats, above: readonly number[]): void {
    let mode = found.mode & 0o7777;
    if ((mode & 0o700) !== 0o700) fs.chmodSync(realPath(path), (mode |= 0o700));
    // Renames that survive independently can leave a directory inside itself.
    const names = new Set(above.includes(inode.id) ? [] : this.#view.list(inode));
    const existing = new Set(entriesOf(path));
    for (const name of existing) if (!names.has(name)) remove(`${path}/${name}`);
    for (const name of names) {
      const child = `${path}/${name}`;
      const stats = existing.has(name) ? fs.lstatSync(realPath(child)) : undefined;
      this.#entry(present(this.#view.lookup(inode, name), 'a listed name is there'), child, stats, [
        ...above,
        inode.id,
      ]);
    }
    const wanted = this.#view.attribute(inode, 'mode');
    if (mode !== wanted) fs.chmodSync(realPath(path), wanted);
  }

  #entry(inode: Inode, path: string, found: fs.Stats | undefined, above: readonly number[]): void {
    const real = realPath(path);
    if (inode.kind === 'directory' && found?.isDirectory()) return this.directory(inode, path, found, above);
    const first = this.#placed.get(inode.id);
    if (inode.kind !== 'directory' && !first) this.#placed.set(inode.id, real);
    if (inode.kind === 'file' && !first && found && this.#canKeep(inode, real, found)) {
      this.#keptRealInodes.add(found.ino);
      if (Math.abs(found.mtimeMs - this.#view.attribute(inode, 'mtime')) > 0.01) this.#setTimes(inode, real);
      return;
    }
    if (found) remove(path, found);
    if (first) fs.linkSync(first, real);
    else if (inode.kind === 'symlink')
      fs.symlinkSync(realPath(this.#repoint(present(inode.target, 'a symbolic link has a target'))), real);
    else if (inode.kind === 'file') this.#write(inode, real);
    else {
      fs.mkdirSync(real);
      this.directory(inode, path, fs.statSync(real), above);
    }
  }

  #canKeep(inode: Inode, real: Buffer, found: fs.Stats): boolean {
    if (!found.isFile() || this.#keptRealInodes.has(found.ino) || !(found.mode & 0o400)) return false;
    const sameMode = (found.mode & 0o7777) === this.#view.attribute(inode, 'mode');
    return sameMode && found.size === this.#view.size(inode) && holdsSameBytes(this.#view, inode, real);
  }

  #write(inode: Inode, real: Buffer): void {
    const descriptor = fs.openSync(real, 'wx');
    try {
      let end = 0;
      for (const { offset, bytes } of chunksOf(this.#view, inode)) {
        if (isZeros(bytes)) continue;
        for (end = offset; end < offset + bytes.length;) {
          end += fs.writeSync(descriptor, bytes, end - offset, undefined, end);
        }
      }
      if (end < this.#view.size(inode)) fs.ftruncateSync(descriptor, this.#view.size(inode));
      fs.fchmodSync(descriptor, this.#view.attribute(inode, 'mode'));
    } finally {
      fs.closeSync(descriptor);
    }
    this.#setTimes(inode, real);
  }

  #setTimes(inode: Inode, real: Buffer): void {
    fs.utimesSync(real, this.#view.attribute(inode, 'atime') / 1000, this.#view.attribute(inode, 'mtime') / 1000);
  }
}

function isZeros(bytes: Buffer): boolean {
  return bytes[0] === 0 && bytes.subarray(1).equals(bytes.subarray(0, -1));
}

/** Removes a tree, also where its directories are read-only. The path is a byte string. */
export function remove(path: string, found: fs.Stats = fs.lstatSync(realPath(path))): void {
  if (!found.isDirectory()) return fs.unlinkSync(realPath(path));
  if ((found.mode & 0o700) !== 0o700) fs.chmodSync(realPath(path), 0o700);
  for (const name of entriesOf(path)) remove(`${path}/${name}`);
  fs.rmdirSync(realPath(path));
}
