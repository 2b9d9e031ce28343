// Correct ways to save, for the twins and for scenarios whose bug lies elsewhere.
import { closeSync, fsyncSync, openSync, renameSync, writeFileSync } from 'node:fs';
import { open, rename, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';

/** Flushes a file's bytes, or a directory's names. */
export async function flush(path) {
  const handle = await open(path, 'r');
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** Replaces a file, whole and durably. Unlike `write`, `writeFile` goes on after a short write. */
export async function replace(file, text) {
  const temporary = join(dirname(file), `.${basename(file)}.tmp`);
  await writeFile(temporary, text, { flush: true });
  await rename(temporary, file);
  await flush(dirname(file));
}

/** The same, for code that cannot wait. */
export function replaceSync(file, text) {
  const temporary = join(dirname(file), `.${basename(file)}.tmp`);
  writeFileSync(temporary, Buffer.from(text), { flush: true });
  renameSync(temporary, file);
  const directory = openSync(dirname(file), 'r');
  try {
    fsyncSync(directory);
  } finally {
    closeSync(directory);
  }
}
