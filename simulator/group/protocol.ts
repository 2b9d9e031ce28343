/** What a process's thread and the scheduler say to each other. The thread speaks, blocks, and gets one reply. */
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Caveat } from '../../base/caveats.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import type { FallibleCall } from '../../faults/disk/injector.ts';
import type { Inode } from '../../faults/disk/view.ts';
import type { LifeStep, QuietCall } from '../../faults/group.ts';
import type { StepResult } from '../../faults/machine.ts';
import type { LockRequest } from '../kernel/locks.ts';
import type { MachineOptions } from '../machine.ts';
import { ReachedHome } from '../process/layout.ts';
import type { ChannelEnd } from './channel.ts';
import { NotSimulated } from '../kernel/not-simulated.ts';
import type { ScriptGroup } from './script-machine.ts';
import type { DiskQuestion, Sight } from './sights.ts';

export interface ThreadData {
  readonly end: ChannelEnd;
  readonly subject: GroupSubject;
}

/** What each process runs: a scenario's module, or one of some scripts. */
export type GroupSubject = { readonly url: string; readonly options: MachineOptions } | ScriptGroup;

/** An operation, serialized. Without bytes it could not be, and the process takes it from its own scenario. */
export interface Parcel {
  readonly index: number;
  readonly bytes: Uint8Array | undefined;
}

/** Gives a process its next turn. */
export interface Grant {
  readonly now: number;
  /** What the others did to the disk meanwhile. */
  readonly effects: readonly Effect[];
  /** At the start of an operation: false if the caller has given up. */
  readonly goesOn: boolean;
  /** How many more turns it may take without waiting for them, while it is the plain choice. */
  readonly lease: number;
}

/** All that a process is given before its first turn, but for the disk. */
export interface Birth {
  readonly process: number;
  readonly processes: number;
  readonly concurrency: number;
  readonly operations: readonly Parcel[];
  /** The boot's settings that are data, and the names of those that are functions. */
  readonly values: Readonly<Record<string, unknown>>;
  readonly functions: readonly string[];
  readonly startsAfter: number;
  readonly injects: boolean;
}

/** Starts a process. */
export interface Start extends Birth {
  /** Its first turn, and then the replies to as many of its requests as are known. */
  readonly replies: readonly unknown[];
  readonly tellsSights: boolean;
  /** Whether the disk starts as it did for this thread's last process. */
  readonly hasSameBase: boolean;
}

/** In place of a grant: the process ends where it stands. */
export const DIE = 'die';

/** The end of a turn. */
export interface Pause {
  readonly type: 'pause';
  /** The step that the next turn begins, or the call that it makes. Nothing if the process has ended. */
  readonly next: { readonly step: LifeStep } | { readonly call: string } | undefined;
  readonly now: number;
  /** When it wakes, if it sleeps. */
  readonly due: number | undefined;
  /** Whether a change on the disk wakes it too. */
  readonly watches: boolean;
  readonly reads: readonly string[];
  /** Tells this turn and the next call. A process that polls gives the same one again and again. */
  readonly label: string;
  readonly call: QuietCall | undefined;
  readonly hasShownPid: boolean;
}

export type Request =
  | Pause
  | { readonly type: 'error'; readonly error: PlainError }
  | { readonly type: 'inject'; readonly call: FallibleCall }
  | { readonly type: 'setting'; readonly name: string; readonly args: readonly unknown[] }
  | { readonly type: 'lock'; readonly request: LockRequest }
  | { readonly type: 'signal'; readonly process: number; readonly kills: boolean };

/** These are no part of a life: a thread keeps the answers for the next. */
export type BaseRequest =
  | ({ readonly type: 'ask' } & DiskQuestion)
  | { readonly type: 'unseen'; readonly directory: Inode; readonly name: string };

export type Sighting = { readonly type: 'saw' } & Sight;

/** What needs no reply, and so goes with the next request. A pause needs none under a lease. */
export type Note =
  | Pause
  | Sighting
  | { readonly type: 'effect'; readonly effect: Effect }
  | { readonly type: 'ended'; readonly index: number; readonly result: StepResult }
  | { readonly type: 'failed'; readonly step: LifeStep; readonly result: StepResult }
  | { readonly type: 'caveat'; readonly caveat: Caveat }
  | { readonly type: 'print'; readonly stream: 'stdout' | 'stderr'; readonly text: string };

export type Said = Note | Request;

export interface Message {
  readonly notes: readonly Said[];
  readonly request: Request | BaseRequest | { readonly type: 'ready' } | { readonly type: 'stuck' };
}

export interface PlainError {
  readonly name: string;
  readonly message: string;
  readonly stack: string | undefined;
  readonly isRefusal: boolean;
  readonly isNotSimulated: boolean;
  /** The path at which the subject was about to write in the real home folder. */
  readonly reachedHome: string | undefined;
}

export function awaitsReply({ type }: Said): boolean {
  return type === 'pause' || type === 'inject' || type === 'setting' || type === 'lock' || type === 'signal';
}

export function plainError(thrown: unknown): PlainError {
  const { name = 'Error', message = String(thrown), stack } = Object(thrown) as Partial<Error>;
  const reachedHome = thrown instanceof ReachedHome ? thrown.path : undefined;
  return {
    name: String(name),
    message: String(message),
    stack,
    isRefusal: thrown instanceof CannotCheck,
    isNotSimulated: thrown instanceof NotSimulated,
    reachedHome,
  };
}

export function revived({ message, stack, isRefusal, isNotSimulated, reachedHome }: PlainError): Error {
  if (reachedHome !== undefined) return new ReachedHome(reachedHome);
  return Object.assign(isRefusal ? new (isNotSimulated ? NotSimulated : CannotCheck)('', '') : new Error(), {
    message,
    stack,
  });
}

/** Only how a step ended leaves its thread. */
export function plainResult(result: StepResult): StepResult {
  if (result.status === 'returned') return { status: 'returned', value: undefined };
  return result.status === 'hung' ? result : { status: result.status, error: plainError(result.error) };
}
