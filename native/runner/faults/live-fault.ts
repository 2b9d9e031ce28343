import type { Syscall } from '../../strace/parser.ts';
import type { Station } from '../children.ts';
import type { BootNeeds } from '../host.ts';
import type { RecordedCall } from '../recorder.ts';

/** Where a call stands in a boot, in terms that hold in another run of it. */
export interface CallAddress {
  readonly name: string;
  /** How many calls had changed the disk before it. */
  readonly changes: number;
  /** How many calls of its name came since the last of those. */
  readonly skips: number;
  /** As strace counts from the start of a new child, if that picks no earlier call. */
  readonly counted: { readonly nth: number; readonly inMainThread: boolean } | undefined;
}

/** How far a boot has come. */
export interface FaultProgress {
  readonly changes: number;
  /** How many calls of this name came since the last change. */
  since(name: string): number;
}

/** One way to make one call of a real program fail, for one recording. */
export interface LiveFault {
  readonly needs: BootNeeds;
  /** Whether the run went wrong in a way that was not meant. */
  readonly hasFailed?: boolean;
  begin?(station: Station): void;
  /** The call as the disk should take it. */
  played?(call: Syscall): Syscall;
  /** If the call is one that stops, its thread has not been told to go on yet. */
  afterCall?(call: Syscall, made: readonly RecordedCall[], progress: FaultProgress): void;
  operationBegins?(): void;
  /** Leaves the child fit for another boot, or ends it. */
  end?(): void | Promise<void>;
}
