import type { FindingKind } from '../model/scenario.ts';
import type { Replay } from './replay.ts';
import type { CallStep, DiskEntry } from './report.ts';

/** Something that was done on the real filesystem. `provoked` is writeback that the kernel was made to do. */
export type RealStep =
  | CallStep
  | { readonly type: 'apply' | 'acknowledged' | 'failed' | 'provoked' | 'crash'; readonly text: string };

/** A failure on the real filesystem. */
export interface Sighting {
  readonly history: readonly RealStep[];
  /** The operations applied after a good recovery, if it took those to fail. */
  readonly followUp: readonly string[];
  readonly disk: readonly DiskEntry[];
  readonly expected: readonly string[];
  readonly actual: string;
  readonly threw: boolean;
}

/** docs/real-kernel.md describes each field. */
export interface Confirmation {
  readonly scenario: string;
  readonly finding: Replay['finding'];
  readonly confirmed: boolean;
  readonly kernel: string;
  readonly fs: string;
  readonly tries: number;
  readonly predicted: boolean | null;
  readonly seen: Sighting | null;
  readonly otherKinds: readonly FindingKind[];
}
