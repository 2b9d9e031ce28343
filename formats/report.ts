/** What a check gives back, and prints with `--json`. Programs are written against these types, so they may only grow. */
import type { Volume } from 'memfs';
import type { FaultClass } from '../faults/fault-classes.ts';
import type { FindingKind } from '../model/scenario.ts';

export const SYMPTOMS = ['empty', 'zeros', 'truncated', 'missing'] as const;

export type Symptom = (typeof SYMPTOMS)[number];

/** What became of a call. One with no fate changes nothing that a crash could take back. */
export type Fate = 'kept' | 'lost' | 'torn' | 'failed' | 'short' | 'dropped';

export interface CallStep {
  readonly type: 'call';
  readonly call: string;
  /** Relative to `dir`. */
  readonly path: string;
  /** A rename's new name. */
  readonly to?: string | undefined;
  /** Such as `6 bytes at 100`, or an error code. */
  readonly detail?: string | undefined;
  readonly fate?: Fate | undefined;
  /** The subject's `file:line`. */
  readonly site?: string | undefined;
  /** Who made it, if not simply the step that began last: `close`, `exit hook`, `timer set at a.js:9`, `apply(1)`. */
  readonly by?: string | undefined;
  /** With `processes`: which one made it, counted from 1. */
  readonly process?: number | undefined;
}

export interface EventStep {
  readonly type:
    | 'open'
    | 'apply'
    | 'acknowledged'
    | 'failed'
    | 'crash'
    | 'recovered'
    | 'follow-up'
    | 'close'
    | 'wait'
    | 'signal'
    | 'pid'
    | 'killed';
  /** The operation, the error, or what happened, such as `power cut`. */
  readonly text: string;
  /** With `processes`: which one it concerns, counted from 1. */
  readonly process?: number | undefined;
}

export type Step = CallStep | EventStep;

export interface DiskEntry {
  readonly path: string;
  readonly kind: 'file' | 'directory' | 'symlink';
  readonly size: number;
  /** The start of the content, with runs of NULs and other unprintable bytes spelled out. */
  readonly preview: string;
}

/** A flush to add: of `path`, after the call `after`. */
export interface Flush {
  readonly target: 'file' | 'directory';
  readonly path: string;
  /** If the call is a recursive mkdir, the directories above `path` that it changes. They need the flush too. */
  readonly above?: readonly string[];
  readonly after: CallStep;
  /** If that call is in a helper, the `file:line` of the one caller that needs the flush. */
  readonly caller?: string;
  /** Set when the flush belongs in the next `open`, since a kill can come right after the call. */
  readonly atOpen?: boolean;
}

export type Pattern =
  | 'missing flush'
  | 'unflushed state trusted'
  | 'overwrite in place'
  | 'unlink before rename'
  | 'short write ignored'
  | 'fsync retried'
  | 'error ignored'
  | 'torn tail kept'
  | 'torn append'
  | 'leftover file'
  | 'half-made start'
  | 'no checksum'
  | 'acknowledged early'
  | 'applied twice'
  | 'race'
  | 'lost update'
  | 'lock broken'
  | 'shared temporary file'
  | 'endless wait'
  | 'survivor'
  | 'not restored'
  | 'several steps'
  | 'wrong order'
  | 'incomplete recovery'
  | 'name reused'
  | 'used after failure'
  | 'unsafe cleanup'
  | 'torn rename'
  | 'unsaved at exit'
  | 'unsafe shutdown'
  | 'pid reused'
  | 'late restart'
  | 'unknown';

/** The headings of docs/recipes.md. */
export type Recipe =
  | 'Replace a file'
  | 'Update a file from several processes'
  | 'Append to a log'
  | 'Change several files together';

/** What a baseline knows a finding by. It may change between releases. */
export interface Identity {
  /** Its own id, and those of the failures that it stands for. */
  readonly ids: readonly string[];
  /** An id that holds no temporary name. */
  readonly lastingId: string;
  /** The files that it harms. */
  readonly paths: readonly string[];
}

export interface Finding {
  /** Names the finding. It stays the same when lines move, so a baseline can hold it. */
  readonly id: string;
  /** Findings with one cause share this. It is the `id` of one of them. */
  readonly cause: string;
  readonly kind: FindingKind;
  /** The I/O fault if the history needs one, or else its last crash, or `none`. */
  readonly fault: FaultClass;
  /** All that the history needs. */
  readonly faults: readonly FaultClass[];
  readonly summary: string;
  /** The shortest history found. */
  readonly history: readonly Step[];
  /** The states that would have been right. */
  readonly expected: readonly string[];
  /** The state that was read, or the error. */
  readonly actual: string;
  /** Whether `actual` is an error. */
  readonly threw: boolean;
  /** Where the state first departs from the last of `expected`, if that is not plain to see. */
  readonly difference: string | null;
  readonly symptoms: readonly { readonly symptom: Symptom; readonly path: string }[];
  /** The disk after the crash. */
  readonly disk: readonly DiskEntry[];
  /** Whether each real profile reaches it; null where a short search could not tell. */
  readonly profiles: Readonly<Record<string, boolean | null>>;
  /** The same for `ntfs` and `apfs`, which come from documentation. Also null where the subject cannot run there. Not for `native`. */
  readonly documentedProfiles?: Readonly<Record<string, boolean | null>>;
  /** The profiles that are null because they reach it only if a write crosses a 4 KiB boundary, as none here does. */
  readonly withLargerData?: readonly string[];
  readonly pattern: Pattern;
  /** The smallest change with which the history passes. Null where the history says all, or where none was found. */
  readonly explanation: string | null;
  /** The subject's frames at the call at fault, as `file:line`, the innermost first. */
  readonly stack: readonly string[];
  readonly fix: string;
  /** The code to copy from docs/recipes.md, or null where none fits. */
  readonly recipe: Recipe | null;
  /** The fewest flushes that remove the finding, proven by checking again. Empty where none helps. */
  readonly flushes: readonly Flush[];
  /** The path of the replay file, or null with `out: false`. */
  readonly replay: string | null;
  /** With a baseline: whether it accepts this finding, which then fails nothing. */
  readonly accepted?: boolean;
  /** With a baseline that accepts it only for other files: those that are new. */
  readonly newPaths?: readonly string[];
  /** With a baseline, and in a shard. */
  readonly identity?: Identity;
}

/** A finding, in the process that found it. */
export interface LiveFinding extends Finding {
  /** The disk after the crash, with `dir` as its root. */
  volume(): Promise<Volume>;
}

export interface Unexplored {
  /** docs/unexplored.md lists each, with its remedy. */
  readonly code: string;
  readonly text: string;
  /** The subject's `file:line`, where one is to blame. */
  readonly site: string | null;
}

export interface Report<F extends Finding = Finding> {
  readonly scenario: string;
  readonly verdict: 'pass' | 'fail';
  /** Whether `open` and `read` were given every answer of the fault model, in each workload, with nothing `unexplored`. */
  readonly exhaustive: boolean;
  /** If not exhaustive, why. Every cut with no I/O fault was covered within `departures` of all kept and all lost. */
  readonly bound: {
    readonly reason:
      | 'budget'
      | 'states'
      | 'recoveries'
      | 'findings'
      | 'interrupt'
      | 'random'
      | 'corrupt'
      | 'shard'
      | 'unexplored';
    readonly departures: number | null;
  } | null;
  /** The crash states that recovery could tell apart, summed over the cuts. */
  readonly states: number;
  /** How often `open` and `read` ran after a fault. States with the same answers share one run. */
  readonly recoveries: number;
  readonly failingStates: number;
  /** If the search was cut short: the points at which the boot with no I/O fault can crash, and how many it tried. */
  readonly cuts?: { readonly visited: number; readonly total: number };
  /** With no `depth`: some histories with two crashes were tried besides. The counts hold them only if one failed. */
  readonly triedSecondCrashes?: true;
  /** With `processes`: how many orders of their calls were run, and up to how many switches none was left out. */
  readonly interleavings?: { readonly count: number; readonly switches: number; readonly isComplete: boolean };
  readonly workloads: number;
  readonly operations: number;
  /** For each requested class, in how many states it played a part. */
  readonly injected: Readonly<Partial<Record<FaultClass, number>>>;
  readonly fs: string;
  readonly depth: number;
  readonly promise: 'durable' | 'atomic' | 'custom';
  readonly seed: number;
  /** Whether each reboot loaded the scenario's modules afresh. */
  readonly freshModules: boolean;
  readonly warnings: readonly string[];
  /** The freedoms that this subject was exposed to and the search did not take. */
  readonly unexplored: readonly Unexplored[];
  /** With `strict`: a pass that is not exhaustive is no verdict. */
  readonly strict?: true;
  /** Those that a real filesystem reaches come first. */
  readonly findings: readonly F[];
  /** With `spareFlushes`: the flushes that can all go, and the promise still holds. */
  readonly spareFlushes?: readonly CallStep[];
  /** With `shard`: which one this is, and what `powercut merge` needs. */
  readonly shard?: ShardNote;
  /** With `symptom`: the verdict is only about failures that leave a file this way. */
  readonly symptom?: Symptom;
  /** With a baseline: what it accepts for this scenario, but the search did not find. */
  readonly staleBaseline?: readonly Pick<Finding, 'id' | 'summary'>[];
}

/** What a shard's report carries for `merge`. All but `index` and `count` may change between releases. */
export interface ShardNote {
  /** Counted from 1. */
  readonly index: number;
  readonly count: number;
  readonly version: string;
  readonly module: string | null;
  readonly detail: unknown;
  readonly checksum: string;
}

export interface ReplayReport extends Report<LiveFinding> {
  /**
   * `reproduced`: the recorded history fails again. `changed`: it no longer fits the code, but its operations still
   * fail under its faults. `passes`: they no longer do.
   */
  readonly replayed: 'reproduced' | 'changed' | 'passes';
}

export interface Outcome<State = unknown> {
  /** How many operations had been acknowledged. */
  readonly acknowledged: number;
  readonly state: State;
  /** With `errors`: set, and `state` is undefined, when `open` or `read` threw or hung. */
  readonly error?: string;
}
