import { ignoring } from '../errors.ts';
import { withFile } from './files.ts';
import { generationPath, MANIFEST } from './site.ts';
import type { Site } from './site.ts';

/** Removes a generation, whole or not, unless a reader holds it. It reads no file. */
export function removeGeneration(site: Site, generation: number): boolean {
  const { fs, locks } = site;
  const path = generationPath(site, generation);
  // Anything else under this name was not made by the store, and a link would lead outside it.
  if (!fs.lstatSync(path).isDirectory()) return false;
  if (locks) {
    const claimed = ignoring(['ENOENT'], () =>
      withFile(fs, `${path}/${MANIFEST}`, 'r+', (fd) => {
        if (!locks.tryLock(fd, 'exclusive')) return false;
        fs.unlinkSync(`${path}/${MANIFEST}`);
        return true;
      }),
    );
    if (claimed === false) return false;
  }
  for (const name of fs.readdirSync(path)) fs.unlinkSync(`${path}/${name}`);
  fs.rmdirSync(path);
  return true;
}
