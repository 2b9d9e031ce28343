/**
 * The border between the search and whatever runs the subject. A machine boots the subject on a disk that the search
 * gives it, and runs one step at a time. All else that the search learns, it reads from that disk's log.
 */
import type * as nodeFs from 'node:fs';
import type { Caveats } from '../base/caveats.ts';
import type { Disk } from './disk/disk.ts';
import type { Effect } from './disk/effects.ts';
import type { View } from './disk/view.ts';
import type { LifeStep, Turn } from './group.ts';
import type { System } from './profiles.ts';

export type Awaitable<T> = T | Promise<T>;

/** Like `then`, but a value that is no promise costs no turn. */
export function andThen<T, U>(value: Awaitable<T>, next: (value: T) => Awaitable<U>): Awaitable<U> {
  return value instanceof Promise ? value.then(next) : next(value);
}

/** What `setup` and `open` get. */
export interface Environment {
  readonly dir: string;
  readonly fs: typeof nodeFs;
}

/** The part of a scenario that runs on the machine. */
export interface Subject {
  setup?(environment: Environment): unknown;
  open(environment: Environment): unknown;
  apply(system: unknown, operation: unknown): unknown;
  read(system: unknown): unknown;
  close?(system: unknown): unknown;
}

/** `died` is what would end a real process: an uncaught error, `process.exit`, a signal. */
export type StepResult =
  | {
      readonly status: 'returned';
      readonly value: unknown;
      /** For an operation that waited for a reply of the subject's own: the length of the log when that was written. */
      readonly repliedAt?: number;
      /** For `close`: the process was ended before work that a real one would have waited for. */
      readonly isCutShort?: boolean;
      /** For `close`: its exit status was not 0. */
      readonly hasErrorStatus?: boolean;
    }
  | { readonly status: 'threw' | 'died'; readonly error: unknown }
  /** With `spin`, it never let the event loop turn, and was cut off. */
  | { readonly status: 'hung'; readonly spin?: { readonly site: string | undefined } };

/** Operations for one boot to apply, at most `concurrency` at a time. */
export interface Batch {
  readonly concurrency: number;
  /** Whether `next` would give another, if that is known. */
  hasNext?(): boolean;
  /** Called just before an operation begins. Nothing means that the batch is over. */
  next(): { readonly index: number; readonly operation: unknown } | undefined;
  /** Called the moment an operation ends, when the disk's log holds exactly the effects made so far. */
  ended(index: number, result: StepResult): void;
}

/** A firing, past the first, at which a timer does something new to the disk. */
export interface LateAct {
  /** Names the timer, or the timers that follow each other. */
  readonly series: string;
  /** Counted from 1. */
  readonly firing: number;
  /** Milliseconds from the start of the boot to its first firing. */
  readonly firstDue: number;
}

/**
 * One life of the subject's process. A step whose subject code is synchronous returns without a promise.
 * After `died` or `hung` only `stop` is called. A step throws `CannotCheck` when no verdict would be honest.
 */
export interface Boot {
  setup(): Awaitable<StepResult>;
  open(): Awaitable<StepResult>;
  read(): Awaitable<StepResult>;
  apply(batch: Batch): Awaitable<void>;
  /** Lets the process idle until this time, with all that falls due. Only a machine with a virtual clock can. */
  waitUntil?(time: number): Awaitable<StepResult>;
  /** Lets its timers fire many times. Only `stop` may follow. */
  findLateActs?(): Awaitable<LateAct[]>;
  /** When its next timer is due. */
  nextTimerAt?(): number | undefined;
  /** The subject's `close`, if it opened, and then the end of the process: its background work and its hooks. */
  close(): Awaitable<StepResult>;
  /** Whether the subject has timers, calls or hooks pending. */
  hasWorkLeft?(): boolean;
  /** Whether its work so far had another order, or has left something that can overlap what comes next. */
  mayRace?(): boolean;
  /** Ends the boot. Nothing that it left behind can touch a later one. */
  stop(): void;
}

/** The freedoms of a process, as questions to the chooser. Where one is left out, the process takes the plain order. */
export interface Choices {
  /** Where operations overlap: which of several pending calls completes next. Plain: oldest first, flushes last. */
  readonly order?: ((pending: number, distinct?: readonly number[]) => number) | undefined;
  /** Asked before `close` if timers are pending: whether they get a minute to fire first, since `close` may clear them. */
  readonly idles?: (() => boolean) | undefined;
  /** Any other freedom of the event loop. */
  readonly turn?: ((options: number, distinct?: readonly number[]) => number) | undefined;
  /** Which of the signals that the subject handles arrives now, if any. */
  readonly signal?: ((handled: readonly string[]) => string | undefined) | undefined;
  /** Told when the rest of the boot can only repeat what another order reaches. */
  readonly nothingNew?: (() => void) | undefined;
  /** If given, a call that is passed over waits until no other is left, and this is told its line. */
  readonly delaying?: ((site: string | undefined) => void) | undefined;
  /** If given, a call of a timer or a watcher may fall behind a whole operation, and this is told its line. */
  readonly stalls?: ((site: string | undefined) => void) | undefined;
  /** Told of each timer that a turn lets fire before it would in the plain order. */
  readonly hastens?: ((timer: HastenedTimer) => void) | undefined;
}

export interface HastenedTimer {
  readonly site: string | undefined;
  /** Whether it fired while the process was idle, and not ahead of a pending call. */
  readonly isBetweenSteps: boolean;
}

export interface BootSettings extends Choices {
  readonly disk: Disk;
  /** 0 for `setup`, 1 for the first `open`, and one more after each crash. Gives the pid and the random streams. */
  readonly number: number;
  /** The system that the subject runs on, if not Linux. Only a machine in this process can pretend so. */
  readonly system?: System | undefined;
  /** Where this boot's caveats go, if not to the machine's. */
  readonly caveats?: Caveats | undefined;
  /** Waiting for each of these is one more way to idle. */
  readonly lateActs?: readonly LateAct[] | undefined;
  /** Whether background work gets its run before `read`. */
  readonly readsAtRest?: boolean | undefined;
  /** The boot number whose clock, pid and randomness an operation gets, if not this boot's own. */
  readonly numberFor?: ((index: number) => number) | undefined;
  /** Whether to record, on each effect, the line of the subject that made it. */
  readonly sites?: boolean | undefined;
  /** True for a last recovery, whose effects nobody will cut. */
  readonly last?: boolean | undefined;
  /** Whether there has been a fault by now. A step may then well spin, and is given less time. */
  readonly isAfterFault?: (() => boolean) | undefined;
  /** For a first boot that opens, applies one by one and closes, and that an I/O error may strike: its operations. */
  readonly operations?: readonly unknown[] | undefined;
  /** A copy of the disk as the boot found it, which keeps the decisions made so far and guesses the rest. */
  readonly peek?: (() => View) | undefined;
}

/** The caller of a group of processes. */
export interface Group {
  readonly processes: number;
  /** How many operations may overlap within each process. */
  readonly concurrency: number;
  /** In order. The machine does not change them. */
  readonly operations: readonly { readonly index: number; readonly operation: unknown }[];
  /** Picks one of several moves. */
  choose(options: number): number;
  /** For how many more choices the answer is sure to be 0. A machine can run ahead so far, and ask afterwards. */
  plainChoicesAhead(): number;
  /** Whether a process may be killed now that it has made these effects. Without them: whether any still may. */
  mayKill(effects?: readonly Effect[]): boolean;
  /** Whether the operation begins. If not, the caller has given up. */
  begins(index: number): boolean;
  ended(index: number, result: StepResult): void;
  /** A step other than an operation did not return, or any step hung. `wasAlone` if no other process can be why. */
  failed(step: LifeStep, result: StepResult, wasAlone: boolean): void;
  took(turn: Turn): void;
}

/** What a machine can do. The engine asks for these, and never for the kind of machine. */
export interface Traits {
  /** Whether the same choices always give the same calls. A real program's names, sizes and threads vary. */
  readonly deterministic: boolean;
  /** Whether the subject runs in this process. A boot is then cheap, and its time is this process's time. */
  readonly inProcess: boolean;
  /** Whether each boot loads the subject's modules anew. */
  readonly freshModules: boolean;
  /** Whether an I/O fault can strike any boot, and not only the first. */
  readonly injectsInEveryBoot: boolean;
  /** Whether effects can tell the line of the subject that made them. */
  readonly recordsSites: boolean;
  /** Names the native code that an error came from or, with no error, that was given a path under `dir`. */
  readonly nativeCodeBehind?: ((error?: unknown) => string | undefined) | undefined;
  /** What the subject gets as `dir`, if that is always the same. Messages leave it out. */
  readonly dir: string | undefined;
  /** Whether the subject's home and temporary folders lie on the disk too. */
  readonly hasHome?: boolean;
  /** Whether `read` gives a judgement of the disk, for which it has tried all that a follow-up would. */
  readonly judgesItself?: boolean;
  /** Whether each operation is a process that runs to its end. It then leaves no work behind, and rests on no other. */
  readonly operationsStandAlone?: boolean;
}

/** Runs a subject: in this process on the simulated disk, or in a child process on a real folder. */
export interface Machine {
  readonly traits: Traits;
  /** What the user should know, such as a write outside `dir`. */
  readonly caveats: Caveats;
  /** The disk that `setup` gets, if it is not an empty one. */
  firstDisk?(): Disk;
  /** Whether the subject has ever read a virtual clock or set a timer. If not, time changes nothing for it. */
  hasShownTime?(): boolean;
  /** Does now what the first boot would have to, such as compiling. */
  prepare?(): Awaitable<void>;
  /** Only one boot is alive at a time. */
  boot(settings: BootSettings): Boot;
  /** Runs the whole of a first boot in several processes. Only the machine of a scenario with `processes` can. */
  runGroup?(settings: BootSettings, group: Group): Awaitable<void>;
  dispose(): Awaitable<void>;
}

/** The same machine, with settings for all its boots. Of two such wrappers the outer one decides. */
export function bootingWith(machine: Machine, shared: Pick<BootSettings, 'system' | 'caveats'>): Machine {
  return {
    ...machine,
    boot: (settings) => machine.boot({ ...shared, ...settings }),
    runGroup: (settings, group) => machine.runGroup?.({ ...shared, ...settings }, group),
  };
}

/** The name, in the disk's root, of the folder that the subject gets as `dir`. */
export const DIR_NAME = 'disk';

/**
 * Thrown by a step when the machine has learned that it must run this subject in another way. All runs so far are void.
 * The machine keeps what it has learned, so the work starts over on it, from `setup`.
 */
export class StartOver extends Error {}
