import fs from 'node:fs';
import { join } from 'node:path';
import { present } from '../../base/invariant.ts';
import type { Inode } from '../../faults/disk/view.ts';
import { openDirectory } from '../kernel/names.ts';
import { optionsOf, simulatedPath, type CallOptions } from './arguments.ts';
import { direntsOf } from './calls/directories.ts';
import { codedError, codeOf, RequestFailure } from './errors.ts';
import { callSync, callWithPromise, type FsCall } from './forms.ts';
import { refuseLaterMembers } from './later-node.ts';
import { pathOf } from './locate.ts';
import { DIR_IS_DISPOSABLE, OPENDIR_SYNC_NAMES_PATH } from './quirks.ts';
import { nextTurn, onPath, type Job, type Steps } from './steps.ts';

type DirCallback = (error: unknown, entry?: unknown) => void;

interface Unread {
  readonly path: string;
  readonly inode: Inode;
}

function* openUnread({ kernel, form }: Job, value: unknown): Steps<Unread> {
  const path = simulatedPath(value);
  try {
    const inode = yield* onPath('opendir', path, () => openDirectory(kernel, path));
    return { path: pathOf(value) as string, inode };
  } catch (thrown) {
    throw form === 'sync' && !OPENDIR_SYNC_NAMES_PATH ? new RequestFailure(codeOf(thrown), 'opendir') : thrown;
  }
}

export function* opendir(job: Job, value: unknown, settings?: unknown): Steps<Dir> {
  const options = optionsOf(settings);
  const top = yield* openUnread(job, value);
  if ('bufferSize' in options) yield* checkBufferSize(job, options.bufferSize);
  return new Dir(top, options);
}

/** Node checks this only as it makes its Dir. In the async forms nothing catches that error, and the call never ends. */
function* checkBufferSize({ form }: Job, bufferSize: unknown): Steps<void> {
  try {
    Reflect.construct(fs.Dir, [{ close: (): void => {} }, '', { bufferSize }]);
  } catch (error) {
    if (form === 'sync') throw error;
    queueMicrotask(() => {
      throw error;
    });
    yield new Promise(() => {});
  }
}

const closedError = (): Error => codedError('ERR_DIR_CLOSED', 'Directory handle was closed');

/** What `opendir` gives on the simulated disk. A directory is listed when its first entry is read. */
class Dir {
  readonly #path: string;
  readonly #options: CallOptions;
  readonly #unread: Unread[];
  /** The next entry is last. */
  #entries: fs.Dirent[] = [];
  #isClosed = false;
  #inFlight = 0;
  #lastOperation: Promise<unknown> = Promise.resolve();
  readonly #read: FsCall = { name: 'readdir', targets: [], steps: (job) => this.#readSteps(job) };
  readonly #close: FsCall = { name: 'closedir', targets: [], steps: () => this.#closeSteps() };

  constructor(top: Unread, options: CallOptions) {
    this.#path = top.path;
    this.#options = options;
    this.#unread = [top];
  }

  get path(): string {
    return this.#path;
  }

  read(done?: DirCallback): Promise<unknown> | undefined {
    if (this.#isClosed && done) throw closedError();
    return this.#queue(this.#read, done);
  }

  readSync(): unknown {
    return this.#now(this.#read);
  }

  close(done?: DirCallback): Promise<unknown> | undefined {
    return this.#queue(this.#close, done);
  }

  closeSync(): void {
    this.#now(this.#close);
  }

  async *entries(): AsyncGenerator {
    try {
      for (let entry = await this.read(); entry !== null; entry = await this.read()) yield entry;
    } finally {
      await this.close();
    }
  }

  [Symbol.asyncIterator](): AsyncGenerator {
    return this.entries();
  }

  [Symbol.dispose](): void {
    if (!this.#isClosed) this.closeSync();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (!this.#isClosed) await this.close();
  }

  *#readSteps(job: Job): Steps<fs.Dirent | null> {
    if (this.#isClosed) throw closedError();
    while (this.#entries.length === 0) {
      yield* nextTurn();
      const next = this.#unread.shift();
      if (!next) return null;
      this.#entries = direntsOf(job.kernel, next.inode, next.path, this.#options.encoding).reverse();
    }
    const entry = present(this.#entries.pop(), 'an entry is left');
    if (this.#options.recursive && entry.isDirectory()) {
      this.#unread.push(yield* openUnread(job, join(entry.parentPath, entry.name)));
    }
    return entry;
  }

  *#closeSteps(): Steps<void> {
    if (this.#isClosed) throw closedError();
    this.#isClosed = true;
    yield* nextTurn();
  }

  #now(call: FsCall): unknown {
    if (this.#inFlight === 0 || this.#isClosed) return callSync(call, []);
    const message = 'Cannot do synchronous work on directory handle with concurrent asynchronous operations';
    throw codedError('ERR_DIR_CONCURRENT_OPERATION', message);
  }

  /** Async operations run one after another. */
  #queue(call: FsCall, done: DirCallback | undefined): Promise<unknown> | undefined {
    const start = (): Promise<unknown> => callWithPromise(call, []);
    const started = this.#inFlight++ === 0 ? start() : this.#lastOperation.then(start, start);
    const operation = (this.#lastOperation = started.finally(() => this.#inFlight--));
    if (!done) return operation;
    operation.then(
      (entry) => process.nextTick(done, null, entry),
      (error: unknown) => process.nextTick(done, error),
    );
    return undefined;
  }
}

Object.setPrototypeOf(Dir.prototype, fs.Dir.prototype);
refuseLaterMembers(Dir.prototype, fs.Dir.prototype, 'Dir');
if (!DIR_IS_DISPOSABLE)
  for (const key of [Symbol.dispose, Symbol.asyncDispose]) Reflect.deleteProperty(Dir.prototype, key);
