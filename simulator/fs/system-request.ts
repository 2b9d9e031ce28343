/** One request to libuv, as an object: it can wait in the loop, run ahead of its turn, fail, or say what it touches. */
import type { FallibleCall } from '../../faults/disk/injector.ts';
import type { Kernel } from '../kernel/kernel.ts';
import { walk, type Dentry } from '../kernel/resolve.ts';
import type { Request, Touched } from '../process/sleep-set.ts';
import { isSystemFailure, RequestFailure } from './errors.ts';
import { locate } from './locate.ts';

/** Set in the thread of a process that shares the disk with others, and so must wait for its turn before each request. */
export const interception: {
  perform?: <T>(syscall: string, path: string | undefined, perform: () => T) => T;
  /** Hears of each call that the process makes after its end. */
  whenDead?: () => void;
} = {};

const READS = /^(l?stat|fstat|statfs|access|scandir|opendir|readlink|realpath|read|close|watch|nothing)$/;
const FLUSHES = /^f(data)?sync$/;

/** The calls that an injected error can strike before they reach the disk. The disk itself offers the others. */
const FALLIBLE: Readonly<Record<string, FallibleCall['call']>> = {
  open: 'open',
  read: 'read',
  scandir: 'readdir',
  opendir: 'readdir',
  stat: 'stat',
  lstat: 'stat',
  access: 'stat',
  rmdir: 'rmdir',
  ftruncate: 'truncate',
};

/** Whom a request is made for. */
export interface Requester {
  readonly kernel: Kernel;
  readonly site: string | undefined;
}

export class SystemRequest<Result = unknown> implements Request {
  /** Set by whoever drives the call, before the request can run. */
  requester: Requester | undefined;
  isSlow = false;
  /** Only `open` must be told: its name does not say. */
  onlyReads = false;
  isDone = false;
  readonly #syscall: string;
  /** A path as it was given, or a descriptor. */
  readonly #target: string | number | undefined;
  readonly #dest: string | undefined;
  readonly #perform: () => Result;
  #hasFailed = false;
  #outcome: unknown;

  constructor(syscall: string, target: string | number | undefined, dest: string | undefined, perform: () => Result) {
    this.#syscall = syscall;
    this.#target = target;
    this.#dest = dest;
    this.#perform = perform;
  }

  get site(): string | undefined {
    return this.requester?.site;
  }

  get hasEffect(): boolean {
    return !this.onlyReads && !READS.test(this.#syscall);
  }

  run(): void {
    if (this.isDone || !this.requester) return;
    this.isDone = true;
    const { kernel, site } = this.requester;
    kernel.disk.site = site;
    const perform = kernel.disk.injector ? (): Result => this.#performUnlessStruck(kernel) : this.#perform;
    try {
      this.#outcome = interception.perform ? interception.perform(this.#syscall, this.#path, perform) : perform();
    } catch (thrown) {
      this.#hasFailed = true;
      this.#outcome = isSystemFailure(thrown)
        ? new RequestFailure(thrown.code, this.#syscall, this.#path, this.#dest)
        : thrown;
    }
  }

  /** Once it has run. */
  result(): Result {
    if (this.#hasFailed) throw this.#outcome;
    return this.#outcome as Result;
  }

  touched(): Touched | undefined {
    const kernel = this.requester?.kernel;
    if (!kernel || this.#target === undefined) return undefined;
    const changes = this.hasEffect && !FLUSHES.test(this.#syscall);
    if (typeof this.#target !== 'number') return touchedByPaths(kernel, [this.#target, this.#dest], changes);
    const inode = kernel.descriptors.find(this.#target)?.inode;
    if (!inode) return undefined;
    // Every request counts as changing its descriptor, which has an offset and can be closed.
    const [descriptor, file] = [`fd ${this.#target}`, `${inode.id}`];
    return { reads: [file], writes: changes ? [descriptor, file] : [descriptor], appends: [] };
  }

  get #path(): string | undefined {
    return typeof this.#target === 'string' ? this.#target : undefined;
  }

  #performUnlessStruck({ disk, descriptors }: Kernel): Result {
    const call = FALLIBLE[this.#syscall];
    const target = this.#target;
    const found = call && (typeof target === 'number' ? descriptors.find(target) : locate(target));
    if (found) disk.attempt(call, found.text);
    return this.#perform();
  }
}

function touchedByPaths(kernel: Kernel, paths: readonly (string | undefined)[], changes: boolean): Touched | undefined {
  const touched = { reads: [] as string[], writes: [] as string[], appends: [] as string[] };
  for (const given of paths.filter((path) => path !== undefined)) {
    const path = locate(given);
    if (!path) return undefined;
    for (const lastLink of ['entry', 'follow'] as const) {
      const place = walk(kernel, path, lastLink);
      // A path that leads nowhere may come to lead anywhere, and a link changes where others lead.
      if (typeof place === 'string' || (changes && place.inode?.kind === 'symlink')) return undefined;
      for (let above = place.parent; above; above = above.parent) touched.reads.push(slotKeyOf(above));
      touched[changes ? 'writes' : 'reads'].push(slotKeyOf(place), ...(place.inode ? [`${place.inode.id}`] : []));
      if (changes) touched.appends.push(`${place.parent?.inode?.id}`);
    }
  }
  return touched;
}

/** In lower case, since names may ignore it. Taking two names for one only costs an order. */
function slotKeyOf({ parent, name }: Dentry): string {
  return `${parent?.inode?.id}/${name.toLowerCase()}`;
}
