import * as fs from 'node:fs';
import { PAGE } from '../../faults/disk/view.ts';
import type { MountNamespace } from '../mount-namespace.ts';

/** A tmpfs that only one child sees. Its size can be changed under a running program, which then finds it really full. */
export class SmallDisk {
  /** Where this process finds it. */
  readonly folder: string;
  readonly #namespace: MountNamespace;
  readonly #mount: string;
  readonly #roomy: fs.StatsFs;
  /** A page in a file with no name. A size of 0 would mean no limit. */
  readonly #ballast: number;

  private constructor(namespace: MountNamespace, mount: string) {
    this.#namespace = namespace;
    this.#mount = mount;
    this.folder = namespace.outside(mount);
    this.#roomy = fs.statfsSync(this.folder);
    this.#ballast = fs.openSync(`${this.folder}/ballast`, 'w');
    fs.writeSync(this.#ballast, '.');
    fs.unlinkSync(`${this.folder}/ballast`);
  }

  static mount(namespace: MountNamespace, mount: string): SmallDisk | undefined {
    return namespace.mount('-t', 'tmpfs', 'powercut', mount) ? new SmallDisk(namespace, mount) : undefined;
  }

  /** Leaves room for this many more pages and, with `refusesNames`, for no more files. */
  fill(room: number, refusesNames: boolean): void {
    const { blocks, bfree, bsize, files, ffree } = fs.statfsSync(this.folder);
    if (bfree * bsize === room * PAGE && (!refusesNames || ffree === 0)) return;
    this.#resize((blocks - bfree) * bsize + room * PAGE, refusesNames ? files - ffree : files);
  }

  free(): void {
    this.#resize(this.#roomy.blocks * this.#roomy.bsize, this.#roomy.files);
  }

  close(): void {
    fs.closeSync(this.#ballast);
  }

  #resize(bytes: number, files: number): void {
    this.#namespace.mount('--options-mode', 'ignore', '-o', `remount,size=${bytes},nr_inodes=${files}`, this.#mount);
  }
}
