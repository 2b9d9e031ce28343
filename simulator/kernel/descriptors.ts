import type { Inode } from '../../faults/disk/view.ts';
import { fail } from './errno.ts';

/** Above any descriptor that Linux can hand out, and still a 32-bit integer, as Node requires. */
export const FIRST_DESCRIPTOR: number = 2 ** 30;
const MOST_OPEN = 2 ** 20;
const LAST_BASE = 2 ** 31 - 1 - MOST_OPEN;

export interface FileDescription {
  readonly inode: Inode;
  /** The directories above it when it was opened, on a system where they cannot be renamed meanwhile. */
  readonly above?: readonly Inode[] | undefined;
  readonly flags: number;
  /** The path that opened it, for people. */
  readonly text: string;
  /** The subject's line that opened it. */
  readonly site: string | undefined;
  offset: number;
  /** How many of the file's shared errors it has heard of, or came too late for. */
  errorsHeard: number;
  /** Gives up its lock. */
  onClose?: () => void;
}

// A boot's numbers start above all that were handed out before it, so that one kept across a reboot names nothing.
let unused = FIRST_DESCRIPTOR;

/** The open files of one boot. As in Linux the lowest free number is used, so a double close hits another file. */
export class Descriptors {
  readonly #base = unused > LAST_BASE ? (unused = FIRST_DESCRIPTOR) : unused;
  readonly #files: (FileDescription | undefined)[] = [];
  #lowestFree = 0;

  add(file: FileDescription): number {
    while (this.#files[this.#lowestFree]) this.#lowestFree++;
    if (this.#lowestFree >= MOST_OPEN) fail('EMFILE');
    this.#files[this.#lowestFree] = file;
    const fd = this.#base + this.#lowestFree;
    if (fd >= unused) unused = fd + 1;
    return fd;
  }

  find(fd: number): FileDescription | undefined {
    return fd < this.#base ? undefined : this.#files[fd - this.#base];
  }

  get(fd: number): FileDescription {
    return this.find(fd) ?? fail('EBADF');
  }

  some(test: (file: FileDescription) => boolean): boolean {
    return this.#files.some((file) => file !== undefined && test(file));
  }

  close(fd: number): void {
    this.get(fd).onClose?.();
    this.#files[fd - this.#base] = undefined;
    this.#lowestFree = Math.min(this.#lowestFree, fd - this.#base);
  }
}
