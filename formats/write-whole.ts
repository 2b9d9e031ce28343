import { renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { CannotCheck } from '../base/cannot-check.ts';
import { makeFolder } from '../base/make-folder.ts';

/** An interrupt leaves the old file or the new one. */
export function writeWhole(path: string, text: string): void {
  try {
    makeFolder(dirname(path));
    writeFileSync(`${path}.${process.pid}.tmp`, text);
    renameSync(`${path}.${process.pid}.tmp`, path);
  } catch (error) {
    throw new CannotCheck(`Could not write ${path}: ${(error as Error).message}`, 'Give a path that can be written.', {
      cause: error,
    });
  }
}
