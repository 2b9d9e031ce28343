import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import type * as Tsconfig from 'get-tsconfig';

export type CompilerOptions = Tsconfig.TsConfigJson.CompilerOptions;

const require = createRequire(import.meta.url);
const files = new Map<string, string>();

/** Those of the nearest tsconfig.json or, as in Vite's and Electron's templates, of the one it references for this file. */
export function compilerOptionsFor(file: string): CompilerOptions {
  const { createFilesMatcher, getTsconfig, parseTsconfig } = require('get-tsconfig') as typeof Tsconfig;
  try {
    const nearest = getTsconfig(file, undefined, files);
    if (!nearest?.config.references || createFilesMatcher(nearest)(file)) return nearest?.config.compilerOptions ?? {};
    const owner = nearest.config.references
      .map(({ path }) => resolve(dirname(nearest.path), path))
      .map((path) => (path.endsWith('.json') ? path : join(path, 'tsconfig.json')))
      .map((path) => ({ path, config: parseTsconfig(path, files) }))
      .find((referenced) => createFilesMatcher(referenced)(file));
    return (owner ?? nearest).config.compilerOptions ?? {};
  } catch {
    // It may extend a file that only a build makes.
    return {};
  }
}
