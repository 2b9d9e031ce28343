import type { Choose } from '../../faults/choose.ts';
import { CorruptView } from '../../faults/crash/corrupt-view.ts';
import type { CrashView } from '../../faults/crash/crash-view.ts';
import { andThen, type Awaitable } from '../../faults/machine.ts';
import type { Oracle } from '../../model/oracle.ts';
import type { FindingKind } from '../../model/scenario.ts';
import { followUpsOf, mayMoveOn, movingOn, oracleAfter, suitsEveryReading, WAYS, type FollowUp } from './follow-up.ts';
import { timeAfter } from './lab.ts';
import { MemoNode, recall, type Answer } from './memo.ts';
import { isTrouble, type Observation } from './observation.ts';
import { noting, withoutTrailingZeros, type Chooser } from './plan.ts';
import { overwriting, Recovery } from './recovery.ts';
import { isWeak, oracleAt, viewAfter, type Crash, type Decided, type Failure } from './stage.ts';
import type { Trial } from './trial.ts';

/** `void` is a history that did not come about, and counts for nothing. */
export type Verdict = Failure | 'passed' | 'void';

/**
 * Reopens after the last crash, judges what shows, and then sees that the system can still be written. This is the
 * search's inner loop, so it makes no promise where nothing is asynchronous.
 */
export function lastRecovery(trial: Trial, crash: Crash, chooser: Chooser): Awaitable<Verdict> {
  return andThen(trial.observe ? undefined : oracleAt(trial, crash), (oracle) =>
    examine(trial, crash, chooser, (examination, end) => examination.judge(oracle, end)),
  );
}

/** Recalls or runs a recovery, lets `use` go on from it, and ends its boot whatever happens. */
function examine<Result>(
  trial: Trial,
  crash: Crash,
  chooser: Chooser,
  use: (examination: Examination, end: MemoNode) => Awaitable<Result>,
): Awaitable<Result> {
  const examination = new Examination(trial, crash, chooser);
  const abandon = (error: unknown): never => {
    examination.abandon();
    throw error;
  };
  try {
    const used = andThen(examination.recall(), (end) => use(examination, end));
    const result = andThen(used, (value) => andThen(examination.end(), () => value));
    return result instanceof Promise ? result.catch(abandon) : result;
  } catch (error) {
    return abandon(error);
  }
}

/** Decides the state that a recovery sees, and gives it if that recovery writes. */
export function writingRecovery(trial: Trial, crash: Crash, chooser: Chooser): Awaitable<Decided | undefined> {
  return examine(trial, crash, chooser, (decided, { wrote, result }) =>
    wrote && !isTrouble(result!) ? decided : undefined,
  );
}

function accepts(oracle: Oracle, crash: Crash, observation: Observation): boolean | Promise<boolean> {
  return isTrouble(observation) ? isWeak(crash) && !observation.hung : oracle.accepts(observation);
}

type Attempt = (followUp: FollowUp) => Promise<Failure | undefined>;

/** The runs, recalled or real, that judge one crash state. */
class Examination {
  readonly view: CrashView;
  readonly survivors: number[] = [];
  readonly #trial: Trial;
  readonly #crash: Crash;
  readonly #guess: Choose;
  readonly #root: MemoNode;
  /** A recovery that has opened and read, and is still running. */
  #running: Recovery | undefined;
  #overwrote = false;

  constructor(trial: Trial, crash: Crash, chooser: Chooser) {
    this.#trial = trial;
    this.#crash = crash;
    this.#guess = chooser.guess;
    this.#root = trial.memo.root(crash.stage.number + 1, timeAfter(crash.stage.disk));
    this.view = viewAfter(trial, crash, noting(chooser.choose, this.survivors));
  }

  recall(): MemoNode | Promise<MemoNode> {
    const answers: Answer[] = [];
    const known = recall(this.#root, this.view, answers);
    if (known) return known;
    this.#trial.count.recoveries++;
    return this.#recover(this.view, this.#guess, answers);
  }

  /** Without an oracle, the trial only collects what shows. */
  judge(oracle: Oracle | undefined, end: MemoNode): Awaitable<Verdict> {
    const [trial, crash, view, observation] = [this.#trial, this.#crash, this.view, end.result!];
    if (view instanceof CorruptView && !view.corruption) return 'void';
    trial.observe?.(crash.stage.standings[crash.cut.marks]!.acknowledged, observation);
    if (!oracle) return 'passed';
    return andThen(accepts(oracle, crash, observation), (isAccepted): Awaitable<Verdict> => {
      if (!isAccepted) return this.#failure(oracle, observation, view);
      const followUps = isTrouble(observation) ? [] : followUpsOf(trial, crash, oracle, observation);
      return followUps.length > 0 ? this.#followUps(oracle, end, followUps) : 'passed';
    });
  }

  /** On each disk, a follow-up counts against the subject if it suits every reading of the state, or if no reading's works. */
  async #followUps(before: Oracle, end: MemoNode, followUps: readonly FollowUp[]): Promise<Verdict> {
    const other = movingOn(this.#trial, before, followUps);
    for (const way of WAYS) {
      const settled: number[] = [];
      const attempt: Attempt = (followUp) => this.#followUp(before, end, followUp, way, settled);
      const failures: Failure[] = [];
      for (const followUp of followUps) {
        let failure = followUp.places.length > 0 ? await attempt(followUp) : undefined;
        if (failure?.kind === 'partial') failure = (await this.#doubling(followUp, attempt)) ?? failure;
        if (failure && followUps.length > 1 && (await suitsEveryReading(this.#trial, followUp))) return failure;
        if (failure) failures.push(failure);
      }
      if (failures.length === followUps.length) return failures[0]!;
      // A native run is dear, so there the second follow-up is kept for what it catches most.
      const failure = other && (this.#trial.lab.strict || this.#overwrote) && (await attempt(other));
      if (failure && (await mayMoveOn(this.#trial, other))) return failure;
      if (settled.length === 0) break;
    }
    return 'passed';
  }

  /**
   * A learned model has no state for an operation that counts twice if, with no fault, the subject ignores a repeat.
   * So see whether it is enough to retry what had taken effect.
   */
  async #doubling({ retries, shown }: FollowUp, attempt: Attempt): Promise<Failure | undefined> {
    const isRepeat = retries.length > 0 && shown.every((sequence) => retries.every((place) => sequence.has(place)));
    if (!isRepeat || this.#trial.lab.source.scenario.model) return undefined;
    const failure = await attempt({ retries, places: retries, shown });
    return failure?.kind === 'partial' ? { ...failure, kind: 'duplicated' } : undefined;
  }

  async #failure(
    oracle: Oracle,
    observation: Observation,
    view: CrashView,
    followUp?: readonly number[],
  ): Promise<Failure> {
    // Naming the kind may learn states, which takes the machine.
    await this.end();
    const kind: FindingKind = isTrouble(observation) ? 'unrecoverable' : await oracle.kindOf(observation);
    const lastBoot = { survivors: withoutTrailingZeros(this.survivors) };
    return { kind, crash: this.#crash, view, followUp, observation, oracle, lastBoot };
  }

  end(): void | Promise<void> {
    const ending = this.#running?.end();
    if (ending) return ending.then(() => void (this.#running = undefined));
    this.#running = undefined;
  }

  abandon(): void {
    this.#running?.abandon();
  }

  #recover(view: CrashView, guess: Choose, recalled?: readonly Answer[]): MemoNode | Promise<MemoNode> {
    this.#running = new Recovery(this.#trial, this.#crash, view, this.#root, guess, recalled);
    return this.#running.observe();
  }

  /** The choices that `way` had to settle are added to `settled`. */
  async #followUp(
    before: Oracle,
    end: MemoNode,
    followUp: FollowUp,
    way: Choose,
    settled: number[],
  ): Promise<Failure | undefined> {
    const { workload } = this.#trial;
    const key = `${workload.number}:${followUp.places.map((place) => workload.ids[place]).join()}`;
    let from = end.followUps?.get(key);
    if (!from) (end.followUps ??= new Map()).set(key, (from = new MemoNode()));

    const view = this.view.fork(noting(way, settled));
    let known = recall(from, view);
    if (!known) {
      if (!this.#running) await this.#recover(view, way);
      known = await this.#running!.followUp(followUp.places, view, way, from);
    }
    this.#overwrote ||= overwriting.has(known);
    await this.end();
    const oracle = (followUp.oracle ??= await oracleAfter(this.#trial, this.#crash, before, followUp));
    // With no state to expect, the operation would be refused after no crash too.
    if (oracle.states.length === 0 || (await accepts(oracle, this.#crash, known.result!))) return undefined;
    return this.#failure(oracle, known.result!, view, followUp.places);
  }
}
