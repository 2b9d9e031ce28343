/**
 * Searches the histories that begin with one first boot. Each of its cuts has a tree of choices, about what survived
 * and what came next. The cuts take turns, so that none waits for another to finish.
 */
import { present } from '../../base/invariant.ts';
import { randomStream } from '../../base/random.ts';
import { andThen, type Awaitable } from '../../faults/machine.ts';
import type { BootSchedule } from '../../faults/schedule.ts';
import { ScheduleChooser } from '../execute/chooser.ts';
import type { Executor } from '../execute/executor.ts';
import { nondeterministic } from '../execute/refusals.ts';
import { isAtRest, type Cut, type Trace } from '../execute/trace.ts';
import type { Verdict } from '../execute/verdict.ts';
import type { ChoicePath } from './choice-path.ts';
import type { CutsCovered } from './coverage.ts';
import { Exploration } from './exploration.ts';
import type { FirstBoot } from './first-boots.ts';
import { looksOfCuts, unlikeFirst } from './novelty.ts';
import { Partition, staggered } from './partition.ts';

const FIRST_TURN = 2;
/** So few cuts are all visited soon, in any order. */
const FEW_CUTS = 64;
/** Where each look comes this often, the first cut of each stands for many, and has a turn so many times as long. */
const REPEATS = 8;
const LONGEST_TURN = 2048;
/** A cut with this many unflushed effects may hold most of the work, so the shares split it instead of one taking it. */
const UNFLUSHED_TO_SPLIT = 6;

/** One history that has run. */
export interface Visit {
  readonly verdict: Verdict;
  /** False for a state that was visited before, or that another share counts. */
  readonly isNew: boolean;
  /** Orders the histories of a workload, the simplest first. */
  readonly rank: () => number[];
}

/** The histories that begin with one cut, and then either recover for the last time or go on. */
interface Subtree {
  readonly ordinal: number;
  readonly cut: Cut;
  readonly continues: boolean;
  readonly partition: Partition;
  /** Its number in that partition. */
  readonly number: number;
  exploration?: Exploration;
}

/** A later boot that the previous history ran, which the next one can often start from. */
interface Checkpoint {
  readonly path: ChoicePath;
  readonly choices: number;
  readonly trace: Trace;
  readonly cuts: readonly Cut[];
}

export class CutSearch {
  readonly #executor: Executor;
  readonly #rank: readonly number[];
  /** Its cuts that this share counts. */
  readonly #counted: readonly Subtree[];
  readonly #schedule: BootSchedule;
  #trace: Trace | undefined;
  #subtrees: Subtree[];
  /** How many subtrees, from the first, have a longer turn in this round. */
  #unlike = 0;
  #current = 0;
  #turnLength = FIRST_TURN;
  #usedOfTurn = 0;
  #checkpoints: Checkpoint[] = [];

  constructor(executor: Executor, trace: Trace, { cuts, rank, withStacks = trace }: FirstBoot, partition: Partition) {
    this.#executor = executor;
    this.#rank = rank;
    this.#schedule = trace.schedule;
    this.#trace = trace;
    const own = ownSubtrees(executor, trace, cuts, partition);
    this.#counted = own.filter((it) => !it.continues && partition.owns(it.number));
    this.#subtrees =
      own.length > FEW_CUTS
        ? this.#spread(own, withStacks)
        : own.sort((a, b) => urgencyOf(a, trace) - urgencyOf(b, trace));
  }

  /** How many of its cuts have had a state visited. */
  get cuts(): CutsCovered {
    return { visited: this.#counted.filter(({ exploration }) => exploration).length, total: this.#counted.length };
  }

  get unfinished(): number {
    return this.#subtrees.length;
  }

  get isDone(): boolean {
    return this.#subtrees.length === 0;
  }

  get isHopeless(): boolean {
    return this.#subtrees.some(({ exploration }) => exploration?.isHopeless());
  }

  /** The deviations within which every unfinished cut was covered, or -1. Nothing if there is no such cut. */
  get deviations(): number | undefined {
    const hasSecondCrash = this.#executor.model.depth > 1;
    const open = this.#subtrees.filter((it) => !it.exploration?.isDone && (!it.continues || hasSecondCrash));
    if (open.length === 0) return undefined;
    return open.reduce((least, { exploration }) => Math.min(least, exploration?.deviations ?? -1), Infinity);
  }

  /** Frees the log. The boot runs again when it is next needed. */
  forgetTrace(): void {
    this.#trace = undefined;
    this.#checkpoints = [];
  }

  /** Runs one more history. */
  visit(): Awaitable<Visit> {
    const trace = this.#trace ?? this.#executor.firstBoot(new ScheduleChooser([this.#schedule]));
    return andThen(trace, (it) => this.#visitFrom(it));
  }

  #visitFrom(trace: Trace): Awaitable<Visit> {
    this.#trace = trace;
    const subtree = present(this.#subtrees[this.#current], 'a search that is not done has a subtree');
    const { ordinal, partition, number } = subtree;
    subtree.exploration ??= new Exploration(() => this.#random(ordinal, partition.index), partition, number);
    const { exploration } = subtree;
    const { path } = exploration;
    const { meter } = this.#executor.conditions;
    const { recoveries } = meter;
    return andThen(this.#run(trace, subtree, path), (verdict) => {
      checkSameQuestions(this.#executor, path);
      const isNew = exploration.finish();
      // Where a boot is dear, every cut has one before any has two.
      const hasHadItsBoot = this.#turnLength === FIRST_TURN && meter.recoveries > recoveries && this.#isBootDear;
      const length = this.#turnLength * (this.#current < this.#unlike ? REPEATS : 1);
      if (exploration.isDone || ++this.#usedOfTurn === length || hasHadItsBoot) this.#nextTurn();
      const rank = (): number[] => [...this.#rank, ordinal, path.picks.filter(Boolean).length, ...path.picks];
      return { verdict, isNew, rank };
    });
  }

  #run(trace: Trace, { cut, continues }: Subtree, path: ChoicePath): Awaitable<Verdict> {
    const executor = this.#executor;
    if (!continues) return executor.recover({ trace, cut }, path);
    const usable = this.#checkpoints.findLastIndex((earlier) => path.fastForward(earlier.path, earlier.choices));
    const from = this.#checkpoints[usable];
    this.#checkpoints.length = usable + 1;
    const save = (later: Trace, cuts: readonly Cut[]): void => {
      this.#checkpoints.push({ path, choices: path.picks.length, trace: later, cuts });
    };
    return from
      ? executor.runFrom(from.trace, from.cuts, path, save)
      : executor.continueAfter({ trace, cut }, path, save);
  }

  get #isBootDear(): boolean {
    return !this.#executor.harness.machine.traits.inProcess;
  }

  /** If time runs out, what was visited should be as varied as the boot. */
  #spread(subtrees: readonly Subtree[], trace: Trace): Subtree[] {
    const lookOf = looksOfCuts(trace, this.#executor.harness.shapes);
    const looks = new Map(subtrees.map((it) => [it, `${it.continues} ${lookOf(it.cut)}`]));
    const unlike = new Set(looks.values()).size;
    const isRepetitive = unlike * REPEATS < subtrees.length && trace.isPlain && !this.#isBootDear;
    this.#unlike = isRepetitive ? unlike : 0;
    const urgency = (subtree: Subtree): number => urgencyOf(subtree, trace);
    return unlikeFirst(subtrees, (subtree) => looks.get(subtree) ?? '', this.#random('cuts'), urgency);
  }

  #nextTurn(): void {
    this.#usedOfTurn = 0;
    this.#checkpoints = [];
    if (++this.#current < this.#subtrees.length) return;
    this.#subtrees = this.#subtrees.filter(({ exploration }) => !exploration?.isDone);
    this.#current = 0;
    this.#unlike = 0;
    this.#turnLength = Math.min(LONGEST_TURN, this.#turnLength * 4);
  }

  #random(...key: (string | number)[]): () => number {
    const { model, workload } = this.#executor;
    return randomStream(model.seed, workload.number, ...this.#rank, ...key);
  }
}

export function checkSameQuestions({ harness }: Executor, path: ChoicePath): void {
  if (path.hasDiverged && harness.machine.traits.deterministic)
    throw nondeterministic('given the same answers, two runs made different calls');
}

function ownSubtrees(executor: Executor, trace: Trace, cuts: readonly Cut[], partition: Partition): Subtree[] {
  const all = [
    ...(executor.model.focus.crashes ? [] : cuts).map((cut) => ({ cut, continues: false })),
    ...cuts.filter((cut) => executor.mayContinue({ trace, cut })).map((cut) => ({ cut, continues: true })),
  ];
  return all.flatMap(({ cut, continues }, ordinal): Subtree[] => {
    // Neighbouring cuts often give the same answers, so where there are many they go to one share's cache.
    const number = executor.workload.number + staggered(all.length > 32 ? Math.floor(ordinal / 4) : ordinal);
    const isSplit = !partition.isWhole && cut.crash === 'power' && hasMuchUnflushed(trace, cut);
    if (!isSplit && !partition.owns(number)) return [];
    return [{ ordinal, cut, continues, number, partition: isSplit ? partition : Partition.WHOLE }];
  });
}

/** Clean ends come first, then crashes between operations, then those within one, and last the histories that go on. */
function urgencyOf({ cut, continues }: Subtree, trace: Trace): number {
  if (continues) return 3;
  if (cut.crash === 'none') return 0;
  return isAtRest(trace, cut.marks) ? 1 : 2;
}

function hasMuchUnflushed({ disk }: Trace, cut: Cut): boolean {
  const recent = disk.log.effects.slice(Math.max(0, cut.effects - UNFLUSHED_TO_SPLIT), cut.effects);
  const isLarge = recent.some((effect) => effect.type === 'write' && effect.bytes.length > 2048);
  return isLarge || (recent.length === UNFLUSHED_TO_SPLIT && recent.every(({ type }) => type !== 'flush'));
}
