import { existsSync, readFileSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import { SIMULATOR } from '../../../base/own-code.ts';
import { outsideBoot } from '../context.ts';

const MOST_FRAMES = 7;

const asFrames = (_: Error, frames: unknown): unknown => frames;
/** By the name that a frame has for it. */
const files = new Map<string, string>();

/** The code that called the simulator. Nothing when Node itself did. */
export function callingLine(): { readonly file: string; readonly line: number } | undefined {
  for (const frame of framesNow()) {
    const file = fileOf(frame.getFileName() ?? '');
    if (file && !file.startsWith(SIMULATOR))
      return isAbsolute(file) ? { file, line: frame.getLineNumber() ?? 0 } : undefined;
  }
  return undefined;
}

function framesNow(): NodeJS.CallSite[] {
  const prepare: unknown = Reflect.get(Error, 'prepareStackTrace');
  const limit = Error.stackTraceLimit;
  const holder: { stack?: NodeJS.CallSite[] } = {};
  Error.prepareStackTrace = asFrames;
  Error.stackTraceLimit = MOST_FRAMES;
  Error.captureStackTrace(holder, callingLine);
  const frames = holder.stack ?? [];
  Reflect.set(Error, 'prepareStackTrace', prepare);
  Error.stackTraceLimit = limit;
  return frames;
}

function fileOf(name: string): string {
  const file = files.get(name) ?? (name.startsWith('file:') ? fileURLToPath(name) : name);
  files.set(name, file);
  return file;
}

export function sourceOf(file: string): string {
  return outsideBoot(() => (existsSync(file) ? readFileSync(file, 'latin1') : ''));
}
