import type { AimedFault, FaultClass } from '../faults/fault-classes.ts';
import type { Profile, ProfileName } from '../faults/profiles.ts';
import type { Symptom } from '../formats/report.ts';
import type { Behaviour, Promised } from '../model/scenario.ts';

/** A class, or a class with an aim: as an object, or as text such as `eio:call=fsync:path=*.tmp:nth=2`. */
export type Fault = FaultClass | `${FaultClass}:${string}` | AimedFault;

/** What to search. A scenario may carry these as its defaults. */
export interface SearchOptions<State = unknown> {
  /** Default: `power`, `kill`, `enospc`, `eio` and `term`. */
  readonly faults?: readonly Fault[] | undefined;
  /** Default `posix`, the weakest. */
  readonly fs?: ProfileName | Profile | undefined;
  /** Crashes in one history. Default 1. */
  readonly depth?: number | undefined;
  /** Seconds from the end of a boot to the next start, or a list of them to try. Default 60. */
  readonly downtime?: number | readonly number[] | undefined;
  /** Default `durable`. */
  readonly promise?: Promised<State> | undefined;
  /** Default 1. */
  readonly seed?: number | undefined;
  /** How many workloads to generate, when `operations` is an arbitrary. Default 20. */
  readonly runs?: number | undefined;
  /** Seconds to search. Default 10; 3 once there is a finding, or once the states prove too many to finish. */
  readonly budget?: number | undefined;
  /** The most crash states to visit. Given without `budget`, it lifts the time limit. */
  readonly states?: number | undefined;
  /** With neither `budget` nor `states`: end a passing search after this many recoveries, instead of by the clock. */
  readonly recoveries?: number | undefined;
  /** `random` draws whole histories of exactly `depth` crashes, for long workloads. Default `systematic`. */
  readonly search?: 'systematic' | 'random' | undefined;
  /**
   * Modules to load in place of others, such as `{ electron: './stub.mjs' }`. It needs the scenario as a file or URL. In
   * a scenario it applies to what `open` imports, and its paths start at the scenario's folder.
   */
  readonly alias?: Readonly<Record<string, string | URL>> | undefined;
  /** Whether to stop at the first finding. Default false. */
  readonly first?: boolean | undefined;
  /** Report only the failures that leave a file this way. */
  readonly symptom?: Symptom | undefined;
  /** Whether a pass also lists the flushes that the promise does not need. Default false. */
  readonly spareFlushes?: boolean | undefined;
  /** Whether a pass that is not exhaustive counts as no verdict. Default false. */
  readonly strict?: boolean | undefined;
  /** How many processes share the search. More than one needs the scenario as a file or URL. Default 1. */
  readonly workers?: number | undefined;
  /**
   * Seconds for which a step may keep the event loop waiting, before it is stopped as a spin. The command's default
   * is 5 after a fault and 20 with none, or more for a slow subject. The library stops a spin only if this is given.
   */
  readonly timeout?: number | undefined;
}

export interface Progress {
  readonly states: number;
  readonly recoveries: number;
  readonly failing: number;
  /** Set once the search is over, while its failures are being explained. */
  readonly stage?: 'shrinking' | 'proving' | 'filesystems' | undefined;
}

export interface Options<State = unknown> extends SearchOptions<State> {
  /** The folder for replay files, or `false` for none. Default `.powercut`. */
  readonly out?: string | false | undefined;
  /** A file of accepted findings, as `--update-baseline` writes it. Only other findings fail. */
  readonly baseline?: string | undefined;
  /** `i/n`: search only the ith of n shares, counted from 1. */
  readonly shard?: `${number}/${number}` | undefined;
  /** Ends the search early. The report holds what was found so far. */
  readonly signal?: AbortSignal | undefined;
  /** Called about ten times a second. */
  readonly onProgress?: ((progress: Progress) => void) | undefined;
}

export interface Scenario<System = unknown, Operation = unknown, State = unknown>
  extends Behaviour<System, Operation, State>, SearchOptions<NoInfer<State>> {}

export interface OutcomeOptions<State = unknown> extends Options<State> {
  /** Whether to return what was seen when the search was not exhaustive, instead of throwing. Default false. */
  readonly partial?: boolean | undefined;
  /** Whether to list the recoveries that throw or hang too. Default false. */
  readonly errors?: boolean | undefined;
}

export interface ReplayOptions extends Pick<Options, 'promise' | 'budget' | 'timeout' | 'signal'> {
  /** A real folder, new or empty, that gets the disk as the crash left it. */
  readonly export?: string | undefined;
}
