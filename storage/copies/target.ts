// A copy of a store is made in place, since its directory may be a volume of its own. A marker goes in first, so that
// half a copy never passes for a store and can be started again. The marker's rename to CURRENT completes the copy.
import { dirname } from 'node:path';
import { isScratchName } from '../admission/scratch.ts';
import { ignoring, StoreError, systemCode } from '../errors.ts';
import { encodeCurrent } from '../generations/current.ts';
import { ABSENT, flushDirectory, makeDurableDirectory, sha256, withFile, writeFlushed } from '../generations/files.ts';
import { filesOf, parseManifest } from '../generations/manifest.ts';
import type { FileEntry, Pointer } from '../generations/manifest.ts';
import { removeGeneration } from '../generations/remove.ts';
import {
  CURRENT,
  generationOf,
  generationPath,
  listGenerations,
  LOCK,
  MANIFEST,
  UNFINISHED,
} from '../generations/site.ts';
import type { Site } from '../generations/site.ts';
import { takeWriterLock } from '../generations/writer-lock.ts';

/** Takes the generations of a copy. A file that two of them share is written once. */
export class Target {
  /** Bytes written so far. */
  bytes = 0;
  readonly #site: Site;
  /** By name and digest. */
  readonly #written = new Map<string, string>();

  constructor(site: Site) {
    this.#site = site;
  }

  add(generation: number, manifest: Buffer, read: (entry: FileEntry) => Uint8Array): Pointer {
    const { fs } = this.#site;
    const folder = generationPath(this.#site, generation);
    fs.mkdirSync(folder);
    for (const entry of filesOf(parseManifest(manifest, generation))) {
      const [key, path] = [`${entry.path} ${entry.sha256}`, `${folder}/${entry.path}`];
      const twin = this.#written.get(key);
      if (twin) fs.linkSync(twin, path);
      else this.#write(path, read(entry));
      this.#written.set(key, path);
    }
    this.#write(`${folder}/${MANIFEST}`, manifest);
    flushDirectory(fs, folder);
    return { generation, manifest: sha256(manifest) };
  }

  #write(path: string, bytes: Uint8Array): void {
    writeFlushed(this.#site.fs, path, bytes);
    this.bytes += bytes.length;
  }
}

/** Whether `path`, which need not exist, is the directory `outer` or lies in it, by whatever links. */
export function isWithin({ fs }: Site, path: string, outer: string): boolean {
  const identity = (at: string): string | undefined => {
    const stats = ignoring(ABSENT, () => fs.statSync(at, { bigint: true }));
    return stats && `${stats.dev}:${stats.ino}`;
  };
  const wanted = identity(outer);
  while (identity(path) === undefined && dirname(path) !== path) path = dirname(path);
  for (let [here, below] = [identity(path), '']; here !== undefined && here !== below;) {
    if (here === wanted) return true;
    path += '/..';
    [here, below] = [ignoring(['EACCES'], () => identity(path)), here];
  }
  return false;
}

function requireVacant({ fs, dir }: Site): void {
  let names: string[];
  try {
    names = ignoring(['ENOENT'], () => fs.readdirSync(dir)) ?? [];
  } catch (error) {
    if (systemCode(error) !== 'ENOTDIR') throw error;
    throw new StoreError('INVALID_ARGUMENT', `${dir} is not a directory, nor a path where one can be made`);
  }
  const unfinished = names.includes(UNFINISHED);
  const isOurs = (name: string): boolean => name === UNFINISHED || (unfinished && generationOf(name) !== undefined);
  if (names.every((name) => isOurs(name) || name === LOCK || name === 'lost+found' || isScratchName(name))) return;
  const what = names.includes(CURRENT) ? 'already holds a store' : 'is not empty';
  throw new StoreError('ALREADY_EXISTS', `${dir} ${what}; name a new or empty directory`);
}

function removeGenerations(site: Site): void {
  for (const generation of listGenerations(site)) removeGeneration(site, generation);
}

function abandon(site: Site): void {
  removeGenerations(site);
  flushDirectory(site.fs, site.dir); // the marker must outlast them
  site.fs.unlinkSync(`${site.dir}/${UNFINISHED}`);
}

function fillAndPublish(site: Site, fill: (target: Target) => Pointer): number {
  const { fs, dir } = site;
  const marker = `${dir}/${UNFINISHED}`;
  const target = new Target(site);
  try {
    withFile(fs, marker, 'a', () => {});
    flushDirectory(fs, dir); // keeps the marker
    removeGenerations(site);
    const pointer = fill(target);
    flushDirectory(fs, dir); // keeps the generations' names
    writeFlushed(fs, marker, encodeCurrent(pointer), 'w');
  } catch (error) {
    ignoring('any', () => abandon(site));
    throw error;
  }
  try {
    fs.renameSync(marker, `${dir}/${CURRENT}`); // THE COMMIT POINT
    flushDirectory(fs, dir); // THE ACKNOWLEDGEMENT
  } catch (cause) {
    // Back to unfinished, so that a retry may start again.
    ignoring('any', () => fs.renameSync(`${dir}/${CURRENT}`, marker));
    throw new StoreError(
      'COMMIT_UNCERTAIN',
      `the copy may not be durable, so make it again: ${(cause as Error).message}`,
      { cause },
    );
  }
  return target.bytes;
}

/** Makes a durable store of the generations that `fill` adds. `fill` gives the current one. Gives the bytes written. */
export function writeCopy(original: Site, site: Site, fill: (target: Target) => Pointer): number {
  requireVacant(site);
  site.requireLocks();
  site.admit();
  // The copy of a private store is private.
  makeDurableDirectory(site.fs, site.dir, 0o700 | (original.fs.statSync(original.dir).mode & 0o077));
  const lock = takeWriterLock(site);
  try {
    requireVacant(site);
    return fillAndPublish(site, fill);
  } finally {
    lock?.release();
  }
}
