import * as fs from 'node:fs';
import { StraceParser, type StraceEvent } from './parser.ts';

const CAPACITY = 64 * 1024;

/**
 * The reading end of strace's output. It is polled, since waking up for every line would cost more than the traced
 * calls do. A full pipe makes strace wait, so memory stays bounded.
 */
export class TracePipe {
  /** When the pipe was last found nearly full. */
  crowdedAt = 0;
  readonly #descriptor: number;
  readonly #chunk = Buffer.allocUnsafe(CAPACITY);
  readonly #parser = new StraceParser((event) => this.#events.push(event));
  #events: StraceEvent[] = [];
  #position = 0;

  constructor(path: string) {
    this.#descriptor = fs.openSync(path, fs.constants.O_RDWR | fs.constants.O_NONBLOCK);
  }

  /** The next event, if strace has written one. */
  next(): StraceEvent | undefined {
    while (this.#position === this.#events.length) {
      const length = this.#read();
      if (length === 0) return undefined;
      if (length > CAPACITY / 2) this.crowdedAt = performance.now();
      this.#events = [];
      this.#position = 0;
      this.#parser.push(this.#chunk.subarray(0, length));
    }
    return this.#events[this.#position++];
  }

  close(): void {
    fs.closeSync(this.#descriptor);
  }

  #read(): number {
    // An empty pipe is an error, and most of what that costs is its stack.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    try {
      return fs.readSync(this.#descriptor, this.#chunk);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EAGAIN') return 0;
      throw error;
    } finally {
      Error.stackTraceLimit = stackTraceLimit;
    }
  }
}
