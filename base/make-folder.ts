import { existsSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';

/** Makes a real folder and its parents. Node's recursive mkdir spins for ever under /proc, where mkdir gives ENOENT. */
export function makeFolder(path: string): void {
  if (existsSync(path)) return;
  if (dirname(path) !== path) makeFolder(dirname(path));
  try {
    mkdirSync(path);
  } catch (error) {
    // Another shard may have made it meanwhile.
    if (!existsSync(path)) throw error;
  }
}
