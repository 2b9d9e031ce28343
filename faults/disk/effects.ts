import type { Attribute, Inode } from './view.ts';

/** A place for a name: one entry of one directory. */
export interface Slot {
  readonly directory: Inode;
  readonly name: string;
}

interface Made {
  /** The system call that made the effect, for people. */
  readonly call: string;
  /** The path that the subject used, relative to `dir`, for people. */
  readonly path: string;
  readonly time: number;
  /** The subject's `file:line`, when sites are being recorded. */
  readonly site: string | undefined;
  /** That line, and then those of its callers. */
  readonly stack?: readonly string[] | undefined;
}

export type Attributes = Readonly<Partial<Record<Attribute, number>>>;

/** Creation, link, unlink or rename. */
export interface NameEffect extends Made {
  readonly type: 'name';
  readonly inode: Inode;
  readonly added?: Slot | undefined;
  readonly removed?: Slot | undefined;
  /** Set when the effect brings the inode into being. */
  readonly born?: Attributes | undefined;
  /** What `added` held before a rename. */
  readonly replaced?: Inode | undefined;
  /** Whether `replaced` moves to `removed`, as in RENAME_EXCHANGE. */
  readonly exchanged?: boolean | undefined;
  /** A rename's new path. */
  readonly to?: string | undefined;
}

export interface WriteEffect extends Made {
  readonly type: 'write';
  readonly inode: Inode;
  readonly offset: number;
  readonly bytes: Buffer;
  readonly sizeBefore: number;
  /** How many bytes the subject asked to write: more than `bytes` holds after a short write. */
  readonly requested: number;
}

export interface ResizeEffect extends Made {
  readonly type: 'resize';
  readonly inode: Inode;
  readonly size: number;
  readonly sizeBefore: number;
}

export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

export interface FlushEffect extends Made {
  readonly type: 'flush';
  /** Nothing means the whole filesystem. */
  readonly inode: Inode | undefined;
  readonly range: ByteRange | undefined;
  /** How many of the effects just before it were made while it ran. It need not cover those. */
  readonly overlapped: number;
  readonly outcome: 'done' | 'failed' | 'dropped';
  /** The error of a failed one, if the file's other descriptors get it too. */
  readonly sharedError?: string;
  /** Such an error, which this flush passed on after it had done its own work. */
  readonly passedOn?: string;
}

export interface AttributeEffect extends Made {
  readonly type: 'attributes';
  readonly inode: Inode;
  readonly values: Attributes;
}

/** An injected error. It changes nothing, and is logged so that a history can be told. */
export interface RefusalEffect extends Made {
  readonly type: 'refusal';
  readonly code: string;
}

export type Effect = NameEffect | WriteEffect | ResizeEffect | FlushEffect | AttributeEffect | RefusalEffect;

/** A rename goes by its new name. */
export function nameOf(effect: Effect): string {
  return (effect.type === 'name' ? effect.to : undefined) ?? effect.path;
}

/** Whether the call gave an error, or did only part of its work. */
export function hasFailed(effect: Effect): boolean {
  if (effect.type === 'write') return effect.bytes.length < effect.requested;
  return (
    effect.type === 'refusal' ||
    (effect.type === 'flush' && (effect.outcome === 'failed' || effect.passedOn !== undefined))
  );
}
