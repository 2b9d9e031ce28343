import { EventEmitter } from 'node:events';
import fs from 'node:fs';
import { createInterface, type Interface } from 'node:readline';
import { invariant, present } from '../../base/invariant.ts';
import { callNamed } from './calls/table.ts';
import { codedError } from './errors.ts';
import { callWithPromise, type Transfer } from './forms.ts';

type Stream = fs.ReadStream | fs.WriteStream;
type StreamCallback = (error: unknown, ...results: unknown[]) => void;
type ReadResult = { bytesRead: number } & Record<string, unknown>;
type WriteResult = { bytesWritten: number } & Record<string, unknown>;

const CLOSED = -1;
const WEB_CHUNK = 16_384;

/** What `fs.promises.open` gives on the simulated disk. */
export class FileHandle extends EventEmitter {
  #fd: number;
  /** The handle itself, its calls in flight and its streams. The descriptor closes when the last lets go. */
  #holders = 1;
  #closing: Promise<void> | undefined;
  #whenReleased: ((closed: Promise<void>) => void) | undefined;
  #isLocked = false;

  constructor(fd: number) {
    super();
    this.#fd = fd;
  }

  get fd(): number {
    return this.#fd;
  }

  getAsyncId(): number {
    return this.#fd;
  }

  appendFile(data: unknown, options?: unknown): Promise<unknown> {
    return this.#call('writeFile', data, options);
  }

  writeFile(data: unknown, options?: unknown): Promise<unknown> {
    return this.#call('writeFile', data, options);
  }

  readFile(options?: unknown): Promise<unknown> {
    return this.#call('readFile', options);
  }

  chmod(mode: unknown): Promise<unknown> {
    return this.#call('fchmod', mode);
  }

  chown(uid: unknown, gid: unknown): Promise<unknown> {
    return this.#call('fchown', uid, gid);
  }

  utimes(atime: unknown, mtime: unknown): Promise<unknown> {
    return this.#call('futimes', atime, mtime);
  }

  datasync(): Promise<unknown> {
    return this.#call('fdatasync');
  }

  sync(): Promise<unknown> {
    return this.#call('fsync');
  }

  stat(options?: unknown): Promise<unknown> {
    return this.#call('fstat', options);
  }

  truncate(length?: unknown): Promise<unknown> {
    return this.#call('ftruncate', length);
  }

  read(...args: unknown[]): Promise<ReadResult> {
    return this.#transfer('read', args, 'bytesRead', 'buffer');
  }

  readv(...args: unknown[]): Promise<ReadResult> {
    return this.#transfer('readv', args, 'bytesRead', 'buffers');
  }

  write(...args: unknown[]): Promise<WriteResult> {
    return this.#transfer('write', args, 'bytesWritten', 'buffer');
  }

  writev(...args: unknown[]): Promise<WriteResult> {
    return this.#transfer('writev', args, 'bytesWritten', 'buffers');
  }

  // Bound, as Node's is.
  close = (): Promise<void> => {
    if (this.#fd === CLOSED) return Promise.resolve();
    if (this.#closing) return this.#closing;
    this.#closing = new Promise((resolve) => (this.#whenReleased = resolve));
    this.#release();
    this.emit('close');
    return this.#closing;
  };

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  createReadStream(options?: object): fs.ReadStream {
    return this.#stream((settings) => fs.createReadStream('', settings), options);
  }

  createWriteStream(options?: object): fs.WriteStream {
    return this.#stream((settings) => fs.createWriteStream('', settings), options);
  }

  readLines(options?: object): Interface {
    return createInterface({ input: this.createReadStream(options), crlfDelay: Infinity });
  }

  readableWebStream(options?: { autoClose?: boolean }): ReadableStream {
    const state = this.#fd === CLOSED ? 'closed' : this.#closing ? 'closing' : this.#isLocked ? 'locked' : undefined;
    if (state) throw codedError('ERR_INVALID_STATE', `Invalid state: The FileHandle is ${state}`);
    this.#isLocked = true;
    const finish = async (): Promise<void> => (options?.autoClose ? this.close() : undefined);
    return new ReadableStream({
      type: 'bytes',
      autoAllocateChunkSize: WEB_CHUNK,
      pull: async (controller) => {
        const wanted = present(controller.byobRequest, 'a stream that allocates its chunks has a request');
        const { bytesRead } = this.#closing ? { bytesRead: 0 } : await this.read(wanted.view);
        if (bytesRead === 0) {
          await finish();
          controller.close();
        }
        wanted.respond(bytesRead);
      },
      cancel: finish,
    });
  }

  static streamOf<T extends Stream>(handle: FileHandle, make: (options: object) => T, options: object): T {
    return handle.#stream(make, options);
  }

  /** Node's streams know only Node's own handles, so they get the descriptor and functions that use this one. */
  #stream<T extends Stream>(make: (options: object) => T, options: object | undefined): T {
    const answer = (promise: Promise<unknown>, done: StreamCallback): void => {
      promise.then((result) => done(null, ...Object.values(result ?? {})), done);
    };
    const forward =
      (method: 'read' | 'write' | 'writev') =>
      (_: number, ...args: unknown[]): void => {
        const done = args.pop() as StreamCallback;
        answer(this[method](...args), done);
      };
    const operations = {
      read: forward('read'),
      write: forward('write'),
      writev: forward('writev'),
      fsync: (_: number, done: StreamCallback): void => answer(this.sync(), done),
      close: (_: number, done: StreamCallback): void => {
        const closing = this.close();
        this.#release();
        answer(closing, done);
      },
    };
    const stream = make({ ...options, fd: this.#fd, fs: operations });
    this.#holders++;
    this.on('close', () => stream.close());
    return stream;
  }

  async #transfer<T>(name: string, args: unknown[], count: string, data: string): Promise<T> {
    const result = (await this.#call(name, ...args)) as Transfer;
    return Object.assign(Object.create(null), { [count]: result[0], [data]: result[1] });
  }

  async #call(name: string, ...args: unknown[]): Promise<unknown> {
    if (this.#fd === CLOSED) throw Object.assign(codedError('EBADF', 'file closed'), { syscall: name });
    this.#holders++;
    try {
      return await callWithPromise(callNamed(name), [this.#fd, ...args]);
    } finally {
      this.#release();
    }
  }

  #release(): void {
    if (--this.#holders > 0) return;
    const fd = this.#fd;
    this.#fd = CLOSED;
    invariant(this.#whenReleased, 'a handle holds itself until it is closed');
    this.#whenReleased(callWithPromise(callNamed('close'), [fd]) as Promise<void>);
  }
}
