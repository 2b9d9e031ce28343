import fs from 'node:fs';

/** Node's own synchronous functions, taken before they are patched. */
export const real = Object.fromEntries(
  Object.keys(fs)
    .filter((name) => name.endsWith('Sync'))
    .map((name) => [name, Reflect.get(fs, name)]),
) as unknown as typeof fs;
