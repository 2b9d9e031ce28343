/** What `powercut run` was asked. It is plain data, which the scenario file holds for workers and replays. */
export interface RunRequest {
  /** The working folder, as an absolute path. */
  readonly folder: string;
  /** The folder of powercut's own files, which the command does not see. */
  readonly out: string;
  readonly command: readonly string[];
  readonly with: readonly string[];
  readonly setup: readonly string[];
  readonly read?: string | undefined;
  readonly check?: string | undefined;
  readonly scratch: readonly string[];
  /** Why Node scripts run under strace too. */
  readonly needsStrace?: string | undefined;
  /** Whether a depth was asked for that only `--read` allows. */
  readonly wantedDepth?: boolean | undefined;
}

/** The key under which a scenario holds its request. Scenario files that users keep depend on it. */
export const REQUEST = 'powercut.run';

export function requestIn(scenario: object): RunRequest | undefined {
  return Reflect.get(scenario, Symbol.for(REQUEST)) as RunRequest | undefined;
}
