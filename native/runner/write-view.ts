import * as fs from 'node:fs';
import { resolve } from 'node:path';
import { CannotCheck } from '../../base/cannot-check.ts';
import { DIR_NAME, ROOT, type Inode, type View } from '../../faults/disk/view.ts';
import { byteString } from '../real-folder.ts';
import { Mirror, type Repoint } from './mirror.ts';
import { makeFolder } from '../../base/make-folder.ts';
import { LABELS } from '../../faults/disk/tree.ts';

/** `dir` in a workspace or on the simulated disk. Neither outlives the check. */
const FORMER_DIR = new RegExp(`^(/.*/powercut-\\d+-\\w+/mount|(?:/[A-Z]:)?/sys/powercut)/${DIR_NAME}(?=/|$)`);

/**
 * Writes what the view holds under `dir` into a real folder, which must be empty or missing. A symbolic link that leads
 * into `dir` by an absolute path is made to lead into that folder. A simulated home becomes `.powercut-home` in it.
 */
export function writeView(view: View, folder: string): void {
  makeFolder(folder);
  if (fs.readdirSync(folder).length > 0) {
    throw new CannotCheck(`${folder} is not empty.`, 'Name an empty folder, or one that does not exist yet.');
  }
  const home = byteString(resolve(folder));
  const repoint: Repoint = (target) => target.replace(FORMER_DIR, () => home);
  mirrorFolders(view, (name) => (name === DIR_NAME ? folder : `${folder}/.powercut-${name}`), repoint);
}

/** Mirrors `dir`, and then the folders beside it, each to where `placeOf` its name is. */
export function mirrorFolders(view: View, placeOf: (name: string) => string, repoint?: Repoint): void {
  for (const name of [DIR_NAME, ...LABELS.keys()]) {
    const directory = view.lookup(ROOT, name);
    if (!directory) continue;
    fs.mkdirSync(placeOf(name), { recursive: true });
    mirror(view, directory, placeOf(name), repoint);
  }
}

/** Makes a real folder equal to a directory of the view. It removes what is extra and leaves what is right already. */
export function mirror(view: View, directory: Inode, folder: string, repoint?: Repoint): void {
  new Mirror(folder, undefined, repoint).update(view, directory);
}
