import { Dirent } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { present } from '../../../base/invariant.ts';
import type { Inode } from '../../../faults/disk/view.ts';
import type { Kernel } from '../../kernel/kernel.ts';
import * as names from '../../kernel/names.ts';
import { found, walk } from '../../kernel/resolve.ts';
import { boolean, modeOf, optionsOf, simulatedPath, type CallOptions } from '../arguments.ts';
import { codeOf, RequestFailure } from '../errors.ts';
import { bytesOf, encodeName, pathOf, type NameEncoding, type SimulatedPath } from '../locate.ts';
import { TYPED_LISTING_FOLLOWS_LINKS } from '../quirks.ts';
import { onPath, request, type Job, type Steps } from '../steps.ts';
import { namesIn } from '../../kernel/spelling.ts';

const DIRENT_TYPES = { file: 1, directory: 2, symlink: 3 };
const TEMPORARY_LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';

export function* mkdir(job: Job, value: unknown, settings?: unknown): Steps<string | undefined> {
  const path = simulatedPath(value);
  const isMode = typeof settings === 'number' || typeof settings === 'string';
  const options = (isMode ? { mode: settings } : settings || {}) as CallOptions;
  const mode = modeOf(options.mode, 0o777);
  if (boolean(options.recursive)) return yield* mkdirWithParents(job, path, mode);
  yield* onPath('mkdir', path, () => names.mkdir(job.kernel, path, mode));
  return undefined;
}

/** Tries the deepest first and climbs while a parent is missing. Returns the first directory made. */
function* mkdirWithParents({ kernel, form }: Job, whole: SimulatedPath, mode: number): Steps<string | undefined> {
  const wanted = [whole];
  let first: string | undefined;
  for (let path = wanted.pop(); path; path = wanted.pop()) {
    const named = form === 'sync' ? whole.given : path.given;
    try {
      yield* request('mkdir', named, undefined, () => names.mkdir(kernel, path, mode));
      first ??= path.given;
    } catch (thrown) {
      const code = codeOf(thrown);
      if (code === 'ENOENT' && lastSeparatorIn(path) >= 0) {
        wanted.push(path, parentOf(path));
        continue;
      }
      if (code !== 'EEXIST') throw thrown;
      const inode = yield* onPath('stat', path, () => found(walk(kernel, path, 'follow')));
      if (typeof inode !== 'string' && inode.kind === 'directory') continue;
      const isParent = wanted.length > 0;
      if (typeof inode === 'string' && (form === 'sync' || !isParent)) throw new RequestFailure(inode, 'mkdir', named);
      throw new RequestFailure(isParent ? 'ENOTDIR' : 'EEXIST', 'mkdir', named);
    }
  }
  return first;
}

function lastSeparatorIn({ given }: SimulatedPath): number {
  return Math.max(given.lastIndexOf('/'), given.lastIndexOf(sep));
}

function parentOf(path: SimulatedPath): SimulatedPath {
  const parent = simulatedPath(path.given.slice(0, lastSeparatorIn(path)));
  // The names are taken from the path itself, since text cannot hold every byte string.
  return { ...parent, names: path.names.slice(0, parent.names.length) };
}

export function* mkdtemp({ kernel }: Job, prefix: unknown, settings?: unknown): Steps<string | Buffer> {
  const { encoding } = optionsOf(settings);
  const { given } = simulatedPath(prefix);
  const start = bytesOf(present(pathOf(prefix), 'a simulated path is a path'));
  return yield* request('mkdtemp', `${given}XXXXXX`, undefined, () => {
    for (let attempt = 0; ; attempt++) {
      // The attempt counts in, so that this ends even if the subject has made Math.random constant.
      const letter = (): string => TEMPORARY_LETTERS.charAt((Math.floor(Math.random() * 62) + attempt) % 62);
      const bytes = start + Array.from({ length: 6 }, letter).join('');
      try {
        names.mkdir(kernel, simulatedPath(Buffer.from(bytes, 'latin1')), 0o700);
        return encodeName(bytes, encoding);
      } catch (thrown) {
        if (codeOf(thrown) !== 'EEXIST' || attempt === TEMPORARY_LETTERS.length) throw thrown;
      }
    }
  });
}

export function direntsOf(kernel: Kernel, directory: Inode, parentPath: unknown, encoding: NameEncoding): Dirent[] {
  return namesIn(kernel, directory).map((name) => {
    const type = DIRENT_TYPES[present(kernel.disk.lookup(directory, name), 'a listed name exists').kind];
    return Reflect.construct(Dirent, [encodeName(name, encoding), type, parentPath]) as Dirent;
  });
}

function listing({ kernel }: Job, value: unknown, { encoding, withFileTypes }: CallOptions): Steps<unknown[]> {
  const path = simulatedPath(value);
  return onPath('scandir', path, () => {
    const directory = names.openDirectory(kernel, path);
    if (withFileTypes) return direntsOf(kernel, directory, pathOf(value), encoding);
    return namesIn(kernel, directory).map((name) => encodeName(name, encoding));
  });
}

export function* readdir(job: Job, value: unknown, settings?: unknown): Steps<unknown[]> {
  const options = optionsOf(settings);
  const isRecursive = job.form === 'promise' ? options.recursive : boolean(options.recursive ?? undefined);
  if (!isRecursive) return yield* listing(job, value, options);
  const top = pathOf(value) as string;
  const entries: unknown[] = [];
  const waiting = [top];
  // Node's promise form goes depth first, and its other forms breadth first.
  const next = (): string | undefined => (job.form === 'promise' ? waiting.pop() : waiting.shift());
  for (let parent = next(); parent !== undefined; parent = next()) {
    for (const entry of yield* listing(job, parent, options)) {
      const dirent = entry instanceof Dirent ? entry : undefined;
      const path = join(parent, dirent?.name ?? (entry as string));
      entries.push(dirent ?? relative(top, path));
      const followsLinks = !dirent || (TYPED_LISTING_FOLLOWS_LINKS && job.form !== 'promise');
      if (followsLinks ? leadsToDirectory(job, path) : dirent.isDirectory()) waiting.push(path);
    }
  }
  return entries;
}

function leadsToDirectory({ kernel }: Job, path: string): boolean {
  const inode = found(walk(kernel, simulatedPath(path), 'follow'));
  return typeof inode !== 'string' && inode.kind === 'directory';
}
