import type { Stats } from 'node:fs';
import { ignoring } from '../errors.ts';
import { ABSENT, readFile, sha256 } from './files.ts';
import type { Generation } from './load.ts';
import { filesOf } from './manifest.ts';
import { generationPath, MANIFEST } from './site.ts';
import type { Site } from './site.ts';

/**
 * What each file of the writer's generation looked like when its bytes were last known to be right. A commit links
 * these files without reading them, so this is how it notices that another program has changed or removed one.
 * Decay on the medium changes no stamp: only `verify` finds that.
 */
export class Stamps {
  readonly #site: Site;
  readonly #known = new Map<string, Stats>();

  constructor(site: Site) {
    this.#site = site;
  }

  note(path: string, stats: Stats): void {
    this.#known.set(path, stats);
  }

  /** Stamps the files that a publication has just written. One that cannot be stamped is read when next needed. */
  noteWritten({ manifest }: Generation, paths: Iterable<string>): void {
    const folder = generationPath(this.#site, manifest.generation);
    for (const path of [...paths, MANIFEST]) {
      const stats = ignoring('any', () => this.#site.fs.lstatSync(`${folder}/${path}`));
      if (stats) this.note(path, stats);
      else this.#known.delete(path);
    }
  }

  areIntact({ manifest, pointer }: Generation): boolean {
    const folder = generationPath(this.#site, manifest.generation);
    const files = [...filesOf(manifest), { path: MANIFEST, sha256: pointer.manifest }];
    // Participants come and go under any names.
    if (this.#known.size > 2 * files.length + this.#site.limits.maxRuns) this.#keepOnly(files);
    return ignoring(ABSENT, () => files.every((file) => this.#isIntact(folder, file.path, file.sha256))) ?? false;
  }

  #isIntact(folder: string, path: string, digest: string): boolean {
    const { fs, limits } = this.#site;
    const now = fs.lstatSync(`${folder}/${path}`);
    const known = this.#known.get(path);
    if (known?.ino === now.ino && known.size === now.size && known.mtimeMs === now.mtimeMs) return true;
    const bytes = now.size <= limits.maxOpenBytes ? readFile(fs, `${folder}/${path}`, () => {}) : undefined;
    if (!bytes || sha256(bytes) !== digest) return false;
    this.note(path, now);
    return true;
  }

  #keepOnly(files: readonly { path: string }[]): void {
    const wanted = new Set(files.map(({ path }) => path));
    for (const path of this.#known.keys()) if (!wanted.has(path)) this.#known.delete(path);
  }
}
