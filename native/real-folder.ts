import * as fs from 'node:fs';

/** Files are compared and written in pieces of this size. */
export const CHUNK: number = 64 * 1024;

/** A byte string in the form that `node:fs` takes without re-encoding it. */
export function realPath(path: string): Buffer {
  return Buffer.from(path, 'latin1');
}

export function byteString(path: string): string {
  return Buffer.from(path).toString('latin1');
}

export function entriesOf(path: string): string[] {
  return fs.readdirSync(realPath(path), 'latin1');
}

/** Removes a tree, also where its directories are read-only. The path is a byte string. */
export function remove(path: string, found: fs.Stats = fs.lstatSync(realPath(path))): void {
  if (!found.isDirectory()) return fs.unlinkSync(realPath(path));
  if ((found.mode & 0o700) !== 0o700) fs.chmodSync(realPath(path), 0o700);
  for (const name of entriesOf(path)) remove(`${path}/${name}`);
  fs.rmdirSync(realPath(path));
}
