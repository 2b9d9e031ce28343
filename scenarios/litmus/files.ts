import type * as nodeFs from 'node:fs';
import type { Scenario } from '../../index.ts';

type Environment = Parameters<Scenario['open']>[0];

export const PAGE = 4096;

/** The calls of a litmus test, on names inside `dir`. Text is one byte a character. */
export class Files {
  readonly fs: typeof nodeFs;
  readonly #dir: string;

  constructor({ dir, fs }: Environment) {
    this.fs = fs;
    this.#dir = dir;
  }

  path(name: string): string {
    return `${this.#dir}/${name}`;
  }

  has(name: string): boolean {
    return this.fs.existsSync(this.path(name));
  }

  text(name: string): string {
    return this.fs.readFileSync(this.path(name), 'latin1');
  }

  write(name: string, text: string, options: { flag?: string; flush?: boolean } = {}): void {
    this.fs.writeFileSync(this.path(name), text, options);
  }

  overwrite(name: string, text: string, offset = 0): void {
    this.using(name, 'r+', (fd) => this.fs.writeSync(fd, text, offset));
  }

  rename(from: string, to: string): void {
    this.fs.renameSync(this.path(from), this.path(to));
  }

  /** Windows flushes only what is open for writing, and Linux opens no directory so. */
  fsync(name: string): void {
    const code = codeOf(() => this.using(name, 'r', this.fs.fsyncSync), ['EPERM']);
    if (code) this.using(name, 'r+', this.fs.fsyncSync);
  }

  using(name: string, flags: string | number, use: (fd: number) => unknown): void {
    const fd = this.fs.openSync(this.path(name), flags);
    try {
      use(fd);
    } finally {
      this.fs.closeSync(fd);
    }
  }
}

/** The code that a call fails with, if it is one of these. Any other error is thrown on. */
export function codeOf(call: () => void, codes: readonly string[]): string | undefined {
  try {
    call();
    return undefined;
  } catch (error) {
    const { code = '' } = error as NodeJS.ErrnoException;
    if (codes.includes(code)) return code;
    throw error;
  }
}

/** A small program, and one thing that it may leave behind. */
export interface Litmus {
  /** The files that are on the disk at the start. */
  readonly given?: Readonly<Record<string, string>>;
  /** Default: a power cut. */
  readonly faults?: Scenario['faults'];
  run(files: Files): void;
  /** Whether the disk shows the outcome in question. */
  shows(files: Files): boolean;
  /** Set where the outcome counts only once the program has returned. */
  readonly afterwards?: true;
  readonly allowedOn: readonly string[];
}

export const EVERYWHERE = ['posix', 'ext4', 'ext4-writeback', 'xfs', 'btrfs', 'ntfs', 'apfs'];
