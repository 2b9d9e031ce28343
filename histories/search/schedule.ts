import { andThen } from '../../faults/machine.ts';
import { randomStream } from '../../base/random.ts';
import { WHOLE, type Shard } from '../input/settings.ts';
import { firstBoot } from '../run/boot.ts';
import { cutsOf } from '../run/cuts.ts';
import { wholeHistory } from '../run/history.ts';
import type { Stage } from '../run/stage.ts';
import type { Trial } from '../run/trial.ts';
import { Beginnings } from './beginnings.ts';
import { Explorer } from './explorer.ts';
import { RandomHistory } from './random-history.ts';
import { checkSameQuestions, dealt, Run, type Visit } from './run.ts';

const GROWTH = 4;
const FIRST_RUNS = 32;
const FIRST_VISITS_OF_RUN = 8;
const FIRST_RANDOM_HISTORIES = 4;
const MOST_LOGS_KEPT = 128;
/** A run costs far more than a recovery. */
const RUNS_WITHIN_REACH = 2 ** 16;

/** Takes the results of a search, and says when to stop. */
export interface Supervisor {
  /** Whether to go on. A promise now and then, to let the event loop turn. */
  visited(visit: Visit): boolean | Promise<boolean>;
  /** Whether to go on, between histories that were not visits. */
  mayGoOn(): boolean | Promise<boolean>;
  roundEnded(round: number, isHopeless: boolean): boolean;
  /** Gets the first boot with no fault, before any crash of it. */
  baseline?(stage: Stage): Promise<void>;
}

export interface Coverage {
  readonly isComplete: boolean;
  /** If not: every cut with no I/O fault was covered within this many departures, or -1. */
  readonly departures: number;
}

/** Searches one workload, breadth first: each round gives every cut, and more of the faults, a larger share. */
export async function searchWorkload(trial: Trial, supervisor: Supervisor, shard: Shard = WHOLE): Promise<Coverage> {
  const { seed, depth } = trial.settings;
  const variants = new Explorer(() => randomStream(seed, trial.workload.number, 'runs'));
  const beginnings = new Beginnings();
  let ordinal = 0;
  const nextRun = async (): Promise<Run | undefined> => {
    const { walk } = variants;
    const stage = await firstBoot(trial, walk);
    checkSameQuestions(trial, walk);
    if (!variants.finish()) return undefined;
    if (ordinal === 0) await supervisor.baseline?.(stage);
    const cuts = beginnings.unseen(stage, cutsOf(trial, stage));
    if (ordinal > 0 && cuts.length === 0) return undefined;
    const isMine = ordinal === 0 || (trial.workload.number + dealt(ordinal)) % shard.count === shard.index;
    const run = isMine ? new Run(trial, stage, cuts, ordinal, ordinal === 0 ? shard : WHOLE) : undefined;
    ordinal++;
    return run;
  };
  const advance = async (run: Run, visits: number): Promise<boolean> => {
    for (let left = visits; left > 0 && !run.isDone; left--) {
      const goesOn = andThen(run.visit(), (visit) => supervisor.visited(visit));
      if (goesOn !== true && !(await goesOn)) return false;
    }
    return true;
  };

  const faultless = (await nextRun())!;
  let others: { run: Run; visits: number }[] = [];
  let sampled = 0;
  const playRound = async (round: number): Promise<boolean> => {
    const scale = GROWTH ** round;
    if (!(await advance(faultless, faultless.branches * 2 * scale))) return false;
    for (let place = 0; place < others.length || (!variants.isDone && variants.visits <= FIRST_RUNS * scale); place++) {
      if (place === others.length) {
        const run = await nextRun();
        if (run) others.push({ run, visits: FIRST_VISITS_OF_RUN });
        else if (await supervisor.mayGoOn()) place--;
        else return false;
        if (!run) continue;
      }
      const other = others[place]!;
      if (!(await advance(other.run, other.visits))) return false;
      other.visits *= GROWTH;
      if (other.run.isDone || place >= MOST_LOGS_KEPT) other.run.rest();
    }
    others = others.filter(({ run }) => !run.isDone);
    const isHopeless =
      variants.isHopeless(RUNS_WITHIN_REACH) ||
      [faultless, ...others.map(({ run }) => run)].some((run) => run.isHopeless);
    for (let left = isHopeless || depth > 2 ? FIRST_RANDOM_HISTORIES * scale : 0; left > 0 && !isComplete(); left--) {
      if (!(await supervisor.visited(await randomVisit(trial, shard.index + shard.count * sampled++)))) return false;
    }
    return supervisor.roundEnded(round, isHopeless);
  };
  const isComplete = (): boolean => faultless.isDone && variants.isDone && others.every(({ run }) => run.isDone);

  for (let round = 0; !isComplete() && (await playRound(round)); round++);
  return { isComplete: isComplete(), departures: faultless.departures };
}

export async function randomVisit(trial: Trial, number: number): Promise<Visit> {
  const random = randomStream(trial.settings.seed, trial.workload.number, 'history', number);
  const history = await wholeHistory(trial, new RandomHistory(trial.settings, random));
  return { ...history, isNew: true, rank: () => [Number.MAX_SAFE_INTEGER, number] };
}
