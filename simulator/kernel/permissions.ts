import type { Inode, View } from '../../faults/disk/view.ts';
import { fail } from './errno.ts';

export const READ = 4;
export const WRITE = 2;
export const SEARCH = 1;

export const SET_UID = 0o4000;
export const SET_GID = 0o2000;
const STICKY = 0o1000;

/** What one user may do. Root's checks ask the disk nothing. */
export class Permissions {
  readonly uid: number;
  readonly isRoot: boolean;
  readonly #view: View;
  #groups: number[] | undefined;

  constructor(view: View, uid: number) {
    this.#view = view;
    this.uid = uid;
    this.isRoot = uid === 0;
  }

  allows(inode: Inode, wanted: number): boolean {
    const view = this.#view;
    if (this.isRoot) {
      return !(wanted & SEARCH) || inode.kind === 'directory' || (view.attribute(inode, 'mode') & 0o111) !== 0;
    }
    const shift = this.owns(inode) ? 6 : this.inGroup(view.attribute(inode, 'gid')) ? 3 : 0;
    return ((view.attribute(inode, 'mode') >> shift) & wanted) === wanted;
  }

  require(inode: Inode, wanted: number): void {
    if (!this.allows(inode, wanted)) fail('EACCES');
  }

  requireRemoval(directory: Inode, inode: Inode): void {
    if (this.isRoot) return;
    this.require(directory, WRITE);
    if (this.#view.attribute(directory, 'mode') & STICKY && !this.owns(inode) && !this.owns(directory)) fail('EPERM');
  }

  owns(inode: Inode): boolean {
    return this.isRoot || this.#view.attribute(inode, 'uid') === this.uid;
  }

  inGroup(gid: number): boolean {
    return this.isRoot || (this.#groups ??= process.getgroups?.() ?? []).includes(gid);
  }
}
