import type * as nodeFs from 'node:fs';

/** What `setup` and `open` get. Plain `node:fs` reaches the same disk under `dir`. */
export interface Environment {
  readonly dir: string;
  readonly fs: typeof nodeFs;
}

/** A fast-check arbitrary, told by its shape so that any copy of fast-check will do. */
export interface Generated<Value> {
  generate(...parameters: never[]): { readonly value: Value };
}

export interface Model<Operation, State> {
  readonly initial: State;
  /** Gets a copy of the state, which it may change and return. */
  step(state: State, operation: Operation): State | Promise<State>;
}

/**
 * What a recovery may show. `durable`: every acknowledged operation. `atomic`: any earlier whole state too. A function
 * gets the state and those that `durable` would accept.
 */
export type Promised<State = unknown> =
  | 'durable'
  | 'atomic'
  | { accepts(state: State, allowed: State[]): boolean | Promise<boolean> }['accepts'];

/** A system under test. Every function may be async. */
export interface Behaviour<System = unknown, Operation = unknown, State = unknown> {
  /** Names the report and its replay files. Default: the file's name. */
  readonly name?: string;
  /** `dir` exists and is empty. What this writes is on disk before the history starts. */
  setup?(environment: Environment): unknown;
  /** Starts the system: at first, and after every fault. */
  open(environment: Environment): System | Promise<System>;
  /** A list, or a fast-check arbitrary of lists. */
  readonly operations: readonly Operation[] | Generated<readonly Operation[]>;
  /** Returning acknowledges the operation. Throwing under a fault leaves it either done or not. */
  apply(system: System, operation: Operation): unknown;
  /** The visible state, compared by deep equality. */
  read(system: System): State | Promise<State>;
  /** Whether acknowledging it promises durability, for it and all before it. Default: always. */
  durable?(operation: Operation): boolean;
  /** Clean shutdown. The process then ends as Node's would, with its exit hooks. */
  close?(system: System): unknown;
  /** The expected states. Default: learned from `read` in fault-free runs. */
  readonly model?: Model<Operation, NoInfer<State>>;
  /** Whether an operation in flight at a crash is retried, and must count exactly once. Default false. */
  readonly idempotent?: boolean;
  /** How many operations may overlap. Default 1. */
  readonly concurrency?: number;
  /** How many processes share the disk. Each calls `open`, and operation i goes to process i mod n. Default 1. */
  readonly processes?: number;
  /** Whether to run on a real folder under strace, for addons and child processes. Default false. */
  readonly native?: boolean;
  /** Whether the home and temporary folders are simulated too, and start empty. Default: once it would write at home. */
  readonly home?: boolean;
  /** With `native`: glob patterns of files whose content does not matter after a crash. */
  readonly scratch?: readonly string[];
  /** Packages that keep no state, and need not be loaded afresh at each reboot. */
  readonly shared?: readonly string[];
}

export const FINDING_KINDS = ['lost', 'partial', 'duplicated', 'unrecoverable'] as const;

export type FindingKind = (typeof FINDING_KINDS)[number];
