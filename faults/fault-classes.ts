import { createRequire } from 'node:module';
import type picomatch from 'picomatch';

export const FAULT_CLASSES = ['power', 'kill', 'enospc', 'eio', 'lost-flush', 'corrupt', 'term', 'none'] as const;

export type FaultClass = (typeof FAULT_CLASSES)[number];

/** The classes that end a boot wherever it is. Another boot can go on after them. */
export const CRASHES: readonly FaultClass[] = ['power', 'kill'];
/** The classes that give the subject an error. */
export const IO_ERRORS: readonly FaultClass[] = ['enospc', 'eio'];
/** The classes that strike a call. */
export const IO_FAULTS: readonly FaultClass[] = [...IO_ERRORS, 'lost-flush'];

export function isCrash(fault: FaultClass): boolean {
  return CRASHES.includes(fault);
}

/** The calls that only look at the disk. */
const READING_CALLS = ['open', 'read', 'readdir', 'stat'] as const;

export function isReading(call: string): boolean {
  return (READING_CALLS as readonly string[]).includes(call);
}

export const AIMABLE_CALLS = [
  'create',
  'mkdir',
  'symlink',
  'link',
  'unlink',
  'rmdir',
  'rename',
  'write',
  'truncate',
  'fsync',
  ...READING_CALLS,
] as const;

/** A fault class, narrowed to some calls. An I/O fault hits the call; a crash comes right after it. */
export interface AimedFault {
  readonly fault: FaultClass;
  /** A glob, relative to `dir`. Without a slash it matches the file's name. A rename goes by its new name. */
  readonly path?: string | undefined;
  /** `fsync` stands for every kind of flush, and `stat` for `access` and `exists` too. */
  readonly call?: (typeof AIMABLE_CALLS)[number] | undefined;
  /** Only the nth matching call of a boot, counted from 1. */
  readonly nth?: number | undefined;
  /** The error that `eio` or `enospc` gives, in place of its own. */
  readonly code?: string | undefined;
}

export function isAimed({ path, call, nth }: AimedFault): boolean {
  return path !== undefined || call !== undefined || nth !== undefined;
}

/** Says of each call of one boot, in order, whether the class may strike there. */
export function sights(faults: readonly AimedFault[], wanted: FaultClass): (call: string, path: string) => boolean {
  const tests = faults.filter(({ fault }) => fault === wanted).map(matcher);
  // Every test sees every call, since each keeps its own count.
  return (call, path) => tests.filter((test) => test(call, path)).length > 0;
}

/** The same for one aim. */
export function matcher(aim: AimedFault): (call: string, path: string) => boolean {
  const matches = aim.path === undefined ? undefined : glob(aim.path);
  let count = 0;
  return (call, path) => {
    if ((aim.call !== undefined && aim.call !== call) || matches?.(path) === false) return false;
    return aim.nth === undefined || ++count === aim.nth;
  };
}

function glob(pattern: string): (path: string) => boolean {
  // Loaded on first use: few checks aim their faults.
  const compile = createRequire(import.meta.url)('picomatch') as typeof picomatch;
  return compile(pattern, { dot: true, basename: !pattern.includes('/') });
}
