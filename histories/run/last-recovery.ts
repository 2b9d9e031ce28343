import type { Choose } from '../../faults/choose.ts';
import { CorruptView } from '../../faults/crash/corrupt-view.ts';
import type { CrashView } from '../../faults/crash/crash-view.ts';
import type { Oracle } from '../../model/oracle.ts';
import type { FindingKind } from '../../model/scenario.ts';
import { followUpsOf, oracleAfter, suitsEveryReading, WAYS, type FollowUp } from './follow-up.ts';
import { timeAfter } from './lab.ts';
import { MemoNode, recall } from './memo.ts';
import { isTrouble, type Observation } from './observation.ts';
import { noting, withoutTrailingZeros, type Chooser } from './plan.ts';
import { Recovery } from './recovery.ts';
import { isWeak, oracleAt, viewAfter, type Crash, type Decided, type Failure } from './stage.ts';
import type { Trial } from './trial.ts';

/** `void` is a history that did not come about, and counts for nothing. */
export type Verdict = Failure | 'passed' | 'void';

/** Reopens after the last crash, judges what shows, and then sees that the system can still be written. */
export async function lastRecovery(trial: Trial, crash: Crash, chooser: Chooser): Promise<Verdict> {
  const pending = trial.observe ? undefined : oracleAt(trial, crash);
  const oracle = pending instanceof Promise ? await pending : pending;
  const examination = new Examination(trial, crash, chooser);
  const { view } = examination;
  try {
    const recalled = examination.recall();
    const end = recalled instanceof Promise ? await recalled : recalled;
    const observation = end.result!;
    const isVoid = view instanceof CorruptView && !view.corruption;
    let verdict: Verdict = isVoid ? 'void' : 'passed';
    if (!oracle) {
      if (!isVoid) trial.observe!(crash.stage.standings[crash.cut.marks]!.acknowledged, observation);
    } else if (!isVoid) {
      const accepted = accepts(oracle, crash, observation);
      if (!(accepted instanceof Promise ? await accepted : accepted)) {
        verdict = await examination.failure(oracle, observation, view);
      } else if (!isTrouble(observation)) {
        const followUps = followUpsOf(trial, crash, oracle, observation);
        if (followUps.length > 0) verdict = await examination.followUps(oracle, end, followUps);
      }
    }
    const ending = examination.end();
    if (ending) await ending;
    return verdict;
  } finally {
    examination.abandon();
  }
}

/** Decides the state that a recovery sees, and gives it if that recovery writes. */
export async function writingRecovery(trial: Trial, crash: Crash, chooser: Chooser): Promise<Decided | undefined> {
  const examination = new Examination(trial, crash, chooser);
  try {
    const { wrote, result } = await examination.recall();
    await examination.end();
    return wrote && !isTrouble(result!) ? examination : undefined;
  } finally {
    examination.abandon();
  }
}

function accepts(oracle: Oracle, crash: Crash, observation: Observation): boolean | Promise<boolean> {
  return isTrouble(observation) ? isWeak(crash) && !observation.hung : oracle.accepts(observation);
}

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

  constructor(trial: Trial, crash: Crash, chooser: Chooser) {
    this.#trial = trial;
    this.#crash = crash;
    this.#guess = chooser.guess;
    this.#root = trial.memo.root(crash.stage.number + 1, timeAfter(crash.stage.disk));
    this.view = viewAfter(trial, crash, noting(chooser.choose, this.survivors));
  }

  recall(): MemoNode | Promise<MemoNode> {
    const known = recall(this.#root, this.view);
    if (known) return known;
    this.#trial.count.recoveries++;
    return this.#recover(this.view, this.#guess);
  }

  /** A follow-up counts against the subject if it suits every reading of the state, or if no reading's works. */
  async followUps(before: Oracle, end: MemoNode, followUps: readonly FollowUp[]): Promise<Verdict> {
    const failures: Failure[] = [];
    for (const followUp of followUps) {
      const failure = followUp.places.length > 0 ? await this.#followUp(before, end, followUp) : undefined;
      if (failure && followUps.length > 1 && (await suitsEveryReading(this.#trial, followUp))) return failure;
      if (failure) failures.push(failure);
    }
    return failures.length === followUps.length ? failures[0]! : 'passed';
  }

  async failure(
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

  #recover(view: CrashView, guess: Choose): MemoNode | Promise<MemoNode> {
    this.#running = new Recovery(this.#trial, this.#crash, view, this.#root, guess);
    return this.#running.observe();
  }

  async #followUp(before: Oracle, end: MemoNode, followUp: FollowUp): Promise<Failure | undefined> {
    const { workload } = this.#trial;
    const key = `${workload.number}:${followUp.places.map((place) => workload.ids[place]).join()}`;
    let from = end.followUps?.get(key);
    if (!from) (end.followUps ??= new Map()).set(key, (from = new MemoNode()));

    let oracle: Oracle | undefined;
    for (const way of WAYS) {
      const settled: number[] = [];
      const view = this.view.fork(noting(way, settled));
      let known = recall(from, view);
      if (!known) {
        if (!this.#running) await this.#recover(view, way);
        known = await this.#running!.followUp(followUp.places, view, way, from);
      }
      await this.end();
      oracle ??= await oracleAfter(this.#trial, this.#crash, before, followUp);
      // With no state to expect, the operation would be refused after no crash too.
      if (oracle.states.length === 0) return undefined;
      if (!(await accepts(oracle, this.#crash, known.result!)))
        return this.failure(oracle, known.result!, view, followUp.places);
      if (settled.length === 0) break;
    }
    return undefined;
  }
}
