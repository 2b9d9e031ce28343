import { ignoring, systemCode } from '../errors.ts';
import { withFile } from './files.ts';
import type { FileSystem } from './files.ts';
import { generationPath, MANIFEST } from './site.ts';
import type { Site } from './site.ts';

/** The store makes no folder in a generation, but other programs do, for thumbnails and the like. */
function removeFolder(fs: FileSystem, folder: string): void {
  for (const name of fs.readdirSync(folder)) {
    try {
      fs.unlinkSync(`${folder}/${name}`);
    } catch (error) {
      // macOS answers EPERM for a folder.
      const mayBeFolder = ['EISDIR', 'EPERM'].includes(systemCode(error) ?? '');
      if (!mayBeFolder || !fs.lstatSync(`${folder}/${name}`).isDirectory()) throw error;
      removeFolder(fs, `${folder}/${name}`);
    }
  }
  fs.rmdirSync(folder);
}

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
  removeFolder(fs, path);
  return true;
}
