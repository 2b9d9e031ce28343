import { randomStream } from '../../base/random.ts';
import type { Cut, Trace } from '../execute/trace.ts';
import type { Executor } from '../execute/executor.ts';
import type { ChoicePath } from './choice-path.ts';
import { Exploration } from './exploration.ts';
import { Interleavings } from './interleavings.ts';

/** The order in which a workload's first boots are tried. */
export interface FirstBoots {
  readonly isDone: boolean;
  readonly visits: number;
  /** The path to run next. */
  readonly path: ChoicePath;
  /** With several processes: every interleaving with this many switches has run, or -1. */
  readonly switches?: number;
  isHopeless(reach: number): boolean;
  /** Call when `path` has run. Gives those of its cuts that may be new. */
  finish(trace: Trace, cutsOf: () => Cut[]): Cut[];
}

export function firstBootsOf({ model, workload, processes }: Executor): FirstBoots {
  const random = (): (() => number) => randomStream(model.seed, workload.number, 'runs');
  if (processes > 1) return new Interleavings(model, random());
  const tree = new Exploration(random);
  return {
    get isDone(): boolean {
      return tree.isDone;
    },
    get visits(): number {
      return tree.visits;
    },
    get path(): ChoicePath {
      return tree.path;
    },
    isHopeless: (reach) => tree.isHopeless(reach),
    finish: (_, cutsOf) => (tree.finish() ? cutsOf() : []),
  };
}
