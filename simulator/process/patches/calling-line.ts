import { existsSync, readFileSync } from 'node:fs';
import { isAbsolute, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { outsideBoot } from '../context.ts';

const SIMULATOR = resolve(fileURLToPath(import.meta.url), '../../..') + sep;
const MOST_FRAMES = 8;

/** The code that called the simulator. Nothing when Node itself did. */
export function callingLine(): { readonly file: string; readonly line: number } | undefined {
  const saved = { prepareStackTrace: Reflect.get(Error, 'prepareStackTrace'), stackTraceLimit: Error.stackTraceLimit };
  Object.assign(Error, { prepareStackTrace: (_: Error, frames: unknown) => frames, stackTraceLimit: MOST_FRAMES });
  const frames = new Error().stack as unknown as NodeJS.CallSite[];
  Object.assign(Error, saved);
  for (const frame of frames) {
    const name = frame.getFileName();
    const file = name?.startsWith('file:') ? fileURLToPath(name) : name;
    if (file && !file.startsWith(SIMULATOR))
      return isAbsolute(file) ? { file, line: frame.getLineNumber() ?? 0 } : undefined;
  }
  return undefined;
}

export function sourceOf(file: string): string {
  return outsideBoot(() => (existsSync(file) ? readFileSync(file, 'latin1') : ''));
}
