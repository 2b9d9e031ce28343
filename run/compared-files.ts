/** Files as fault-free runs left them, and whether another disk holds the same. */
import { inodeAt } from '../faults/disk/tree.ts';
import { PAGE, type Inode, type View } from '../faults/disk/view.ts';
import { replacedTokens, tokensOf } from '../model/tokens.ts';

/** What a path holds. A link's bytes are its target. */
export interface Content {
  readonly kind: Inode['kind'];
  readonly bytes: Buffer;
}

/** By path. What is missing has no entry. */
export type Files = ReadonlyMap<string, Content>;

/** `unsure` if all that differs also differs between runs with no fault. */
export interface Match {
  readonly answer: 'yes' | 'no' | 'unsure';
  /** The files that this answer rests on, unless it is `yes`. */
  readonly paths: readonly string[];
}

/** How far a file that varies may be from its samples. */
export interface Tolerance {
  /** Whether the runs had a clock and randomness that are known, so that only a shift of those can explain a difference. */
  readonly isSeeded: boolean;
  readonly before: Files;
  /** Whether a run that went to its end wrote the file, so that no fault has torn it. */
  readonly isFresh?: (file: Inode | undefined) => boolean;
}

const YES: Match = { answer: 'yes', paths: [] };
const ZEROS = Buffer.alloc(16);

export function filesAt(view: View, paths: Iterable<string>): Files {
  const files = new Map<string, Content>();
  for (const path of paths) {
    const inode = inodeAt(view, path);
    if (inode) files.set(path, contentOf(view, inode));
  }
  return files;
}

function contentOf(view: View, inode: Inode): Content {
  const bytes =
    inode.kind === 'file' ? view.read(inode, 0, view.size(inode)) : Buffer.from(inode.target ?? '', 'latin1');
  return { kind: inode.kind, bytes };
}

export function areSame(one: Content | undefined, other: Content | undefined): boolean {
  return one === other || (one?.kind === other?.kind && other !== undefined && one?.bytes.equals(other.bytes) === true);
}

/** It stops at the first page that differs, since each page that is read multiplies the crash states. */
export function holdsAt(view: View, path: string, { kind, bytes }: Content): boolean {
  const inode = inodeAt(view, path);
  if (inode?.kind !== kind) return false;
  if (kind !== 'file') return bytes.toString('latin1') === (inode.target ?? '');
  if (view.size(inode) !== bytes.length) return false;
  for (let offset = 0; offset < bytes.length; offset += PAGE) {
    const page = bytes.subarray(offset, offset + PAGE);
    if (!view.read(inode, offset, page.length).equals(page)) return false;
  }
  return true;
}

export function holdsAll(view: View, files: Files): boolean {
  return [...files].every(([path, content]) => holdsAt(view, path, content));
}

/** Whether the view holds every file of a state, of which these are samples. */
export function matchOf(view: View, samples: readonly Files[], tolerance: Tolerance): Match {
  if (samples.some((sample) => holdsAll(view, sample))) return YES;
  const matches = samples.map((sample) => looseMatchOf(view, sample, samples, tolerance));
  return matches.find(({ answer }) => answer === 'unsure') ?? matches[0] ?? YES;
}

function looseMatchOf(view: View, sample: Files, samples: readonly Files[], tolerance: Tolerance): Match {
  const doubts: string[] = [];
  for (const [path, content] of sample) {
    if (holdsAt(view, path, content)) continue;
    const versions = samples.map((it) => it.get(path));
    if (!mayBeVersion(view, path, content, versions, tolerance)) return { answer: 'no', paths: [path] };
    doubts.push(path);
  }
  return { answer: 'unsure', paths: doubts };
}

/** Whether a run with no fault might have left this in place of `content`. */
function mayBeVersion(
  view: View,
  path: string,
  content: Content,
  versions: readonly (Content | undefined)[],
  { isSeeded, before, isFresh }: Tolerance,
): boolean {
  const inode = inodeAt(view, path);
  const old = before.get(path);
  // Its name varies.
  if (!inode) return versions.includes(undefined) && (!isSeeded || isFresh?.(inode) === true);
  const twin = versions.find((version) => version && !areSame(version, content));
  if (!twin || inode.kind !== content.kind) return false;
  if (old && !versions.some((version) => areSame(version, old)) && holdsAt(view, path, old)) return false;

  const seen = contentOf(view, inode).bytes;
  const isBlank = (bytes: Buffer): boolean => bytes.length === 0 || bytes.includes(ZEROS);
  if (isBlank(seen) && !isBlank(content.bytes) && !isBlank(twin.bytes)) return false;
  if (!isSeeded) return true;
  // An id that lacks its last bytes looks like another id.
  if (seen.length !== content.bytes.length && !isFresh?.(inode)) return false;
  const [ownTokens, twinTokens] = [tokens(content.bytes), tokens(twin.bytes)];
  // Random bytes fall into no pattern of words.
  if (ownTokens.length !== twinTokens.length) return isFresh?.(inode) === true && seen.length === content.bytes.length;
  const replacements = replacedTokens(tokens(seen), ownTokens, twinTokens);
  const oldTokens = new Set(old && tokens(old.bytes));
  return replacements?.every((token) => !oldTokens.has(token)) ?? false;
}

function tokens(bytes: Buffer): string[] {
  return tokensOf(bytes.toString('latin1'));
}
