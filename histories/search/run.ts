import { andThen, type Awaitable } from '../../faults/machine.ts';
import { randomStream } from '../../base/random.ts';
import { WHOLE, type Shard } from '../input/settings.ts';
import { firstBoot } from '../run/boot.ts';
import { historyAfter, historyFrom, mayContinue, type History } from '../run/history.ts';
import { nondeterministic } from '../run/observation.ts';
import { PlanChooser, type BootPlan } from '../run/plan.ts';
import type { Cut, Stage } from '../run/stage.ts';
import type { Trial } from '../run/trial.ts';
import { Explorer, shuffled } from './explorer.ts';
import type { Walk } from './walk.ts';

const LONGEST_SLICE = 2048;
/** A cut with this many unflushed effects may hold most of the work, so shards split it instead of one taking it. */
const UNFLUSHED_TO_SPLIT = 6;

/** The histories that begin with one cut of a first boot. */
interface Branch {
  readonly ordinal: number;
  readonly cut: Cut;
  readonly continues: boolean;
  readonly shard: Shard;
  readonly keeper: number;
  explorer?: Explorer;
}

/** A later boot that the previous history ran, which the next one can often start from. */
interface Checkpoint {
  readonly walk: Walk;
  readonly choices: number;
  readonly stage: Stage;
  readonly cuts: readonly Cut[];
}

export interface Visit extends History {
  /** False for a state that was visited before, or that another shard counts. */
  readonly isNew: boolean;
  /** Orders the histories of a workload, the simplest first. */
  readonly rank: () => number[];
}

/** One first boot, with or without an I/O fault. Its cuts take turns, so that none waits for another to finish. */
export class Run {
  readonly #trial: Trial;
  readonly #ordinal: number;
  readonly #plan: BootPlan;
  #stage: Stage | undefined;
  #branches: Branch[];
  #turn = 0;
  #slice = 2;
  #usedOfSlice = 0;
  #checkpoints: Checkpoint[] = [];

  constructor(trial: Trial, stage: Stage, cuts: readonly Cut[], ordinal: number, shard: Shard) {
    this.#trial = trial;
    this.#ordinal = ordinal;
    this.#plan = stage.plan;
    this.#stage = stage;
    const all = [false, true].flatMap((continues) =>
      cuts.filter((cut) => !continues || mayContinue(trial, { stage, cut })).map((cut) => ({ cut, continues })),
    );
    const mine = all.flatMap(({ cut, continues }, place): Branch[] => {
      const isSplit = shard.count > 1 && cut.crash === 'power' && hasMuchUnflushed(stage, cut);
      // Neighbouring cuts often give the same answers, so where there are many they go to one shard's memo.
      const keeper = trial.workload.number + dealt(all.length > 32 ? Math.floor(place / 4) : place);
      const isMine = keeper % shard.count === shard.index;
      return isSplit || isMine ? [{ ordinal: place, cut, continues, keeper, shard: isSplit ? shard : WHOLE }] : [];
    });
    const urgency = ({ cut, continues }: Branch): number => {
      if (continues) return 3;
      if (cut.crash === 'none') return 0;
      return stage.standings[cut.marks]!.inFlight.length === 0 ? 1 : 2;
    };
    // If time runs out, what was visited should be spread over the whole boot.
    const spread = mine.length > 64 ? shuffled(mine, this.#random('cuts')) : mine;
    this.#branches = spread.sort((a, b) => urgency(a) - urgency(b));
  }

  get branches(): number {
    return this.#branches.length;
  }

  get isDone(): boolean {
    return this.#branches.length === 0;
  }

  get isHopeless(): boolean {
    return this.#branches.some(({ explorer }) => explorer?.isHopeless());
  }

  /** The departures within which every unfinished cut was covered, or -1. */
  get departures(): number {
    const isOpen = ({ continues, explorer }: Branch): boolean =>
      !explorer?.isDone && (!continues || this.#trial.settings.depth > 1);
    return this.#branches
      .filter(isOpen)
      .reduce((least, { explorer }) => Math.min(least, explorer?.departures ?? -1), Infinity);
  }

  /** Frees the log. The boot runs again when it is next needed. */
  rest(): void {
    this.#stage = undefined;
    this.#checkpoints = [];
  }

  /** Runs one more history. */
  visit(): Awaitable<Visit> {
    return andThen(this.#stage ?? firstBoot(this.#trial, new PlanChooser([this.#plan])), (stage) =>
      this.#visitFrom(stage),
    );
  }

  #visitFrom(stage: Stage): Awaitable<Visit> {
    const trial = this.#trial;
    this.#stage = stage;
    const branch = this.#branches[this.#turn]!;
    const { cut, continues, ordinal, shard, keeper } = branch;
    const explorer = (branch.explorer ??= new Explorer(() => this.#random(ordinal, shard.index), shard, keeper));
    const { walk } = explorer;

    const kept = this.#checkpoints.findLastIndex((earlier) => walk.skipLike(earlier.walk, earlier.choices));
    const from = this.#checkpoints[kept];
    this.#checkpoints.length = kept + 1;
    const save = (later: Stage, cuts: readonly Cut[]): void => {
      this.#checkpoints.push({ walk, choices: walk.picks.length, stage: later, cuts });
    };
    const history = from
      ? historyFrom(trial, from.stage, from.cuts, walk, save)
      : historyAfter(trial, { stage, cut }, continues, walk, save);
    return andThen(history, ({ verdict, crash }) => {
      checkSameQuestions(trial, walk);
      const isNew = explorer.finish();
      if (explorer.isDone || ++this.#usedOfSlice === this.#slice) this.#nextTurn();
      const rank = (): number[] => [this.#ordinal, ordinal, walk.picks.filter(Boolean).length, ...walk.picks];
      return { verdict, crash, isNew, rank };
    });
  }

  #nextTurn(): void {
    this.#usedOfSlice = 0;
    this.#checkpoints = [];
    if (++this.#turn < this.#branches.length) return;
    this.#branches = this.#branches.filter(({ explorer }) => !explorer!.isDone);
    this.#turn = 0;
    this.#slice = Math.min(LONGEST_SLICE, this.#slice * 4);
  }

  #random(...key: (string | number)[]): () => number {
    return randomStream(this.#trial.settings.seed, this.#trial.workload.number, this.#ordinal, ...key);
  }
}

export function checkSameQuestions({ lab }: Trial, walk: Walk): void {
  if (lab.strict && (walk.diverged || walk.picks.length < walk.prefix.length)) {
    throw nondeterministic('given the same answers, two runs made different calls');
  }
}

/** Deals out numbered things. It skips a shard now and then, so as not to keep step with a pattern in the workload. */
export function dealt(number: number): number {
  return number + Math.floor(number / 4) + Math.floor(number / 16);
}

function hasMuchUnflushed({ disk }: Stage, cut: Cut): boolean {
  const recent = disk.log.effects.slice(Math.max(0, cut.effects - UNFLUSHED_TO_SPLIT), cut.effects);
  const isLarge = recent.some((effect) => effect.type === 'write' && effect.bytes.length > 2048);
  return isLarge || (recent.length === UNFLUSHED_TO_SPLIT && recent.every(({ type }) => type !== 'flush'));
}
