import { cluesOf } from '../explain/clues.ts';
import { showsSymptom } from '../explain/symptoms.ts';
import type { Options } from '../input/options.ts';
import { WHOLE, type Settings } from '../input/settings.ts';
import { isGenerated, workloadOf } from '../input/workload.ts';
import { checkBaseline, hasWritten } from '../run/baseline.ts';
import { checkModel } from '../run/check-model.ts';
import { firstBoot } from '../run/boot.ts';
import type { Lab } from '../run/lab.ts';
import { NO_FAULT } from '../run/plan.ts';
import { faultsOf, planOf, type Failure, type Stage } from '../run/stage.ts';
import { trialOf, type Trial } from '../run/trial.ts';
import { paceOf, type Pace } from './pace.ts';
import type { Visit } from './run.ts';
import { randomVisit, searchWorkload, type Supervisor } from './schedule.ts';
import { Suspects } from './suspects.ts';
import { emptyTally, type StopReason, type Tally } from './tally.ts';

export const DEFAULT_BUDGET = 10;
/** With no budget given: when there is a finding already, or the states are too many to finish anyway. */
const SHORT_BUDGET = 3;
/** A failing search ends with the first round past these that brings no new cause. */
const LEAST_ROUNDS = 2;
const LEAST_STATES = 2000;
/** Of random histories, this many workloads get the full checks of a fault-free run. */
const RANDOM_BASELINES = 3;
/** With this many workloads for each shard, a shard takes whole ones. */
const WORKLOADS_TO_SPLIT = 8;

const STAMPS_SHIFTED =
  '`read` shows times or random ids, which a fault can shift. States that differed only in new ones were taken as equal.';

export type Hooks = Pick<Options, 'signal' | 'onProgress'> &
  Pick<Trial, 'observe'> & {
    /** Whether another worker has a finding. */
    readonly isFailingElsewhere?: () => boolean;
  };

/** Searches every workload of a scenario, sharing out the budget. */
export async function search(lab: Lab, settings: Settings, hooks: Hooks): Promise<Tally> {
  const { scenario } = lab.source;
  const { shard } = settings;
  const total = isGenerated(scenario) ? settings.runs : 1;
  const splitsWorkloads = total >= WORKLOADS_TO_SPLIT * (shard.shards ?? shard.count);
  const step = splitsWorkloads ? shard.count : 1;
  const overseer = new Overseer(lab, settings, hooks);

  for (let number = splitsWorkloads ? shard.index : 0; number < total && (await overseer.mayBegin()); number += step) {
    const trial = {
      ...trialOf(lab, await workloadOf(scenario, settings.seed, number), settings),
      observe: hooks.observe,
    };
    overseer.begin(trial, Math.ceil((total - number) / step), splitsWorkloads || shard.index === 0);
    const share = splitsWorkloads ? WHOLE : shard;
    const isChecked = settings.search === 'systematic' || number < RANDOM_BASELINES * step || !scenario.model;
    if (isChecked && !(trial.observe && settings.depth === 1)) await checkModel(trial);
    if (settings.search === 'systematic') {
      const { isComplete, departures } = await searchWorkload(trial, overseer, share);
      overseer.end(isComplete, departures);
    } else {
      if (isChecked) await overseer.baseline(await firstBoot(trial, NO_FAULT));
      for (
        let history = share.index;
        await overseer.visited(await randomVisit(trial, history));
        history += share.count
      );
      overseer.end(false, -1);
    }
  }
  return overseer.tally(lab);
}

class Overseer implements Supervisor {
  readonly #tally = emptyTally();
  readonly #suspects = new Suspects();
  readonly #settings: Settings;
  readonly #signal: AbortSignal | undefined;
  readonly #isFailingElsewhere: Hooks['isFailingElsewhere'];
  readonly #pace: Pace;
  readonly #warnings = new Set<string>();
  #trial!: Trial;
  #workloadsLeft = 1;
  #began = 0;
  #lastState = Infinity;
  #lastRecovery = Infinity;
  #isHopeless = false;
  #hasNews = false;
  /** A shard may also come upon a failing state that another one counts. */
  #hasFailure = false;
  #reason: StopReason | undefined;

  constructor(lab: Lab, settings: Settings, { signal, onProgress, isFailingElsewhere }: Hooks) {
    this.#settings = settings;
    this.#signal = signal;
    this.#isFailingElsewhere = isFailingElsewhere;
    this.#pace = paceOf(lab, settings, () => {
      const { states, recoveries, failing } = this.#tally;
      onProgress?.({ states, failing, recoveries: recoveries + (this.#trial?.count.recoveries ?? 0) });
    });
  }

  /** Whether there is room for another workload. */
  async mayBegin(): Promise<boolean> {
    if (this.#tally.workloads === 0 && !this.#trial) return true;
    [this.#workloadsLeft, this.#isHopeless, this.#lastState] = [1, false, this.#mostStates];
    this.#lastRecovery = this.#mostRecoveries;
    if (await this.mayGoOn()) return true;
    this.#tally.stopped = this.#reason;
    return false;
  }

  begin(trial: Trial, workloadsLeft: number, isCounted: boolean): void {
    const tally = this.#tally;
    this.#trial = trial;
    this.#workloadsLeft = workloadsLeft;
    this.#began = this.#pace.seconds;
    this.#lastState = tally.states + Math.ceil((this.#mostStates - tally.states) / workloadsLeft);
    this.#lastRecovery = tally.recoveries + Math.ceil((this.#mostRecoveries - tally.recoveries) / workloadsLeft);
    if (!isCounted) return;
    tally.workloads++;
    tally.operations += trial.workload.ids.length;
  }

  async baseline(stage: Stage): Promise<void> {
    const { lab, expectations, workload, count, observe, settings } = this.#trial;
    const wrote = hasWritten(lab, stage);
    this.#tally.wrote ||= wrote;
    if (!wrote && !isGenerated(lab.source.scenario)) return void (this.#lastState = 0);
    await checkBaseline({ ...this.#trial, count: observe ? { recoveries: 0 } : count }, stage);
    if (observe || typeof settings.promise === 'function' || isGenerated(lab.source.scenario)) return;
    const { key } = (await expectations.after(expectations.empty))!;
    for (let sequence = expectations.empty; sequence.length < workload.ids.length;) {
      sequence = sequence.plus(sequence.length, 1);
      if ((await expectations.after(sequence))?.key !== key) return;
    }
    this.#warnings.add('No operation changes what `read` gives, so a lost operation cannot show.');
  }

  visited({ verdict, crash, isNew, rank }: Visit): boolean | Promise<boolean> {
    const tally = this.#tally;
    const failure = typeof verdict === 'string' || !this.#isWanted(verdict) ? undefined : verdict;
    if (isNew && crash && verdict !== 'void') {
      tally.states++;
      if (failure) tally.failing++;
      for (const fault of faultsOf(crash, failure?.within)) tally.injected[fault] = (tally.injected[fault] ?? 0) + 1;
    } else if (this.#settings.search === 'random') {
      // Where no fault can apply, every draw is void, and the search must still end.
      this.#lastState -= 1 / 16;
    }
    if (failure) {
      const workload = this.#trial.workload.number;
      const [{ kind }, clues, order] = [failure, cluesOf(this.#trial, failure), [workload, ...rank()]];
      const isNews = this.#suspects.consider(kind, clues, order, () => ({
        kind,
        clues,
        workload,
        rank: order,
        plan: planOf(failure),
      }));
      this.#hasNews ||= isNews;
      this.#hasFailure = true;
      if (tally.failing === 0 && this.#settings.shard === WHOLE) tally.failing = 1;
    }
    return this.mayGoOn();
  }

  mayGoOn(): boolean | Promise<boolean> {
    return this.#pace.check(this.#decide);
  }

  roundEnded(round: number, isHopeless: boolean): boolean {
    const isEnough = round >= LEAST_ROUNDS && this.#tally.states >= LEAST_STATES;
    const isStale = this.#mayEndEarly && !this.#hasNews && isEnough;
    [this.#isHopeless, this.#hasNews] = [isHopeless, false];
    if (isStale && !this.#isBounded) this.#reason = 'findings';
    return !isStale || this.#isBounded;
  }

  end(isComplete: boolean, departures: number): void {
    const tally = this.#tally;
    tally.recoveries += this.#trial.count.recoveries;
    this.#trial.count.recoveries = 0;
    if (this.#trial.expectations.stamps?.haveShifted) this.#warnings.add(STAMPS_SHIFTED);
    if (isComplete) return;
    tally.stopped = this.#settings.search === 'random' && this.#reason === 'states' ? 'random' : this.#reason;
    if (departures < Infinity) tally.departures = Math.min(tally.departures ?? Infinity, departures);
  }

  tally({ machine }: Lab): Tally {
    return {
      ...this.#tally,
      suspects: this.#suspects.list(),
      warnings: [...Array.from(machine.caveats, ({ text }) => text), ...this.#warnings],
    };
  }

  get #isFailing(): boolean {
    return this.#hasFailure || this.#isFailingElsewhere?.() === true;
  }

  get #mayEndEarly(): boolean {
    return this.#isFailing && !this.#settings.hasBaseline;
  }

  get #isBounded(): boolean {
    return this.#settings.budget !== undefined || this.#settings.states !== undefined;
  }

  get #defaultBudget(): number {
    if (this.#isBounded) return Infinity;
    if (this.#mayEndEarly) return SHORT_BUDGET;
    // Random histories may never need another recovery.
    if (this.#settings.recoveries !== undefined && this.#settings.search === 'systematic') return Infinity;
    return this.#isHopeless ? SHORT_BUDGET : DEFAULT_BUDGET;
  }

  get #mostRecoveries(): number {
    const { recoveries = Infinity, shard } = this.#settings;
    return this.#isBounded ? Infinity : Math.ceil(recoveries / shard.count);
  }

  get #mostStates(): number {
    const { states = Infinity, shard } = this.#settings;
    return Math.floor((states + shard.count - 1 - shard.index) / shard.count);
  }

  #isWanted(failure: Failure): boolean {
    const { symptom } = this.#settings;
    return showsSymptom(failure, symptom);
  }

  readonly #decide = (seconds: number): boolean => {
    const { states } = this.#tally;
    const { budget = this.#defaultBudget } = this.#settings;
    if (this.#signal?.aborted) this.#reason = 'interrupt';
    else if (this.#hasFailure && this.#settings.first) this.#reason = 'findings';
    else if (states >= this.#lastState) this.#reason = 'states';
    else if (this.#tally.recoveries + this.#trial.count.recoveries >= this.#lastRecovery) this.#reason = 'recoveries';
    else if (seconds >= this.#began + (budget - this.#began) / this.#workloadsLeft) this.#reason = 'budget';
    else return true;
    return false;
  };
}
