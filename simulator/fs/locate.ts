import { basename, isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isUint8Array } from 'node:util/types';
import { FIRST_DESCRIPTOR } from '../kernel/descriptors.ts';
import { absoluteFor, IS_WINDOWS, isUnderMount, MISSING_ANCESTORS, MOUNT } from '../kernel/host-paths.ts';
import { onDisk, type KernelPath } from '../kernel/path.ts';
import { callingBoot, liveBoot, type BootContext } from '../process/context.ts';

/** A path on the simulated disk. */
export interface SimulatedPath extends KernelPath {
  /** As the subject gave it, for errors. */
  readonly given: string;
}

const MOUNT_NAME = basename(MOUNT);
const NO_BINDS = [] as const;
const MOST_REMEMBERED = 20_000;

interface Remembered {
  readonly path: SimulatedPath;
  /** The path that was wanted after this one, last time. */
  next: Remembered | undefined;
}

// A search uses the same few paths millions of times, and mostly in the same order, which saves hashing them.
const remembered = new Map<string, Remembered>();
let latest: Remembered | undefined;

export function currentBoot(): BootContext | undefined {
  return callingBoot() ?? liveBoot();
}

export function isSimulatedDescriptor(value: unknown): value is number {
  return typeof value === 'number' && value >= FIRST_DESCRIPTOR && value === (value | 0);
}

/** Nothing for a path on the real disk, and for anything that Node will not take as a path. */
export function locate(value: unknown): SimulatedPath | undefined {
  if (typeof value !== 'string') {
    const path = pathOf(value);
    if (path === undefined) return undefined;
    return typeof path === 'string' ? locate(path) : parse(path.toString('latin1'), path.toString());
  }
  // On Windows a path that starts with a slash still depends on the current drive.
  const isFixed = IS_WINDOWS ? value[1] === ':' && isAbsolute(value) : value[0] === '/';
  const known = isFixed && recalled(value);
  if (known) return known;
  const boot = callingBoot();
  // What a bind makes of a path holds only for the boots that have it, so it is not remembered.
  if (boot?.layout.binds.length && !value.startsWith(MOUNT)) return parse(bytesOf(value), value);
  const mayBeAbove = MISSING_ANCESTORS.length > 0 && value.length < MOUNT.length;
  if (!value.includes(MOUNT_NAME) && !mayBeAbove && (isFixed || boot?.cwd === undefined)) return undefined;
  const path = parse(bytesOf(value), value);
  if (path && isFixed) {
    if (remembered.size >= MOST_REMEMBERED) remembered.clear();
    remembered.set(value, { path, next: undefined });
  }
  return path;
}

function recalled(given: string): SimulatedPath | undefined {
  const guess = latest?.next;
  if (guess?.path.given === given) return (latest = guess).path;
  // Most calls locate their path twice.
  if (latest?.path.given === given) return latest.path;
  const entry = remembered.get(given);
  if (!entry) return undefined;
  if (latest) latest.next = entry;
  latest = entry;
  return entry.path;
}

function parse(bytes: string, given: string): SimulatedPath | undefined {
  if (bytes === '' || bytes.includes('\0')) return undefined;
  const absolute = absoluteFor(bytes, workingBytes);
  const path = onDisk(absolute, callingBoot()?.layout.binds ?? NO_BINDS);
  return path && { ...path, given };
}

function workingBytes(): string {
  return bytesOf(workingDirectory());
}

export function workingDirectory(): string {
  return callingBoot()?.cwd ?? process.cwd();
}

/** A path that starts on the simulated disk and climbs out of it, as the real disk can follow it. Others are unchanged. */
export function forRealDisk(value: unknown, cwd: string | undefined): unknown {
  if (typeof value === 'string' && isLivingProcess(value)) return '/proc/self';
  if (typeof value === 'string' && cwd === undefined && !value.startsWith(MOUNT)) return value;
  const text = pathOf(value)?.toString();
  if (!text || !(isAbsolute(text) ? isUnderMount(text) : cwd)) return value;
  return resolve(cwd ?? '/', text);
}

/** Some locks look for their holder under /proc. Inside a boot, `process.kill` knows which pids are in use. */
function isLivingProcess(path: string): boolean {
  const pid = /^\/proc\/(\d+)\/?$/.exec(path)?.[1];
  try {
    return pid !== undefined && callingBoot() !== undefined && process.kill(Number(pid), 0);
  } catch {
    return false;
  }
}

/** A path argument as text or bytes. Nothing when it is neither, nor a file URL. */
export function pathOf(value: unknown): string | Buffer | undefined {
  if (typeof value === 'string') return value;
  if (isUint8Array(value)) return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
  if ((value as URL | undefined)?.protocol !== 'file:') return undefined;
  try {
    return fileURLToPath(value as URL);
  } catch {
    return undefined;
  }
}

/** One latin1 character for each byte. */
export function bytesOf(path: string | Buffer): string {
  return (typeof path === 'string' ? Buffer.from(path) : path).toString('latin1');
}

export type NameEncoding = BufferEncoding | 'buffer' | undefined;

export function encodeName(bytes: string, encoding: NameEncoding): string | Buffer {
  if ((!encoding || encoding === 'utf8') && !/[\x80-\xff]/.test(bytes)) return bytes;
  const buffer = Buffer.from(bytes, 'latin1');
  return encoding === 'buffer' ? buffer : buffer.toString(encoding);
}
