/**
 * Runs the boots that leave a trace: the first, and each later one that applies operations and can crash again. The
 * chooser may give such a boot an I/O fault, and picks the order of its calls.
 */
import { invariant, present } from '../../base/invariant.ts';
import type { Choose } from '../../faults/choose.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import { IO_ERRORS } from '../../faults/fault-classes.ts';
import type { BootSettings, LateAct } from '../../faults/machine.ts';
import { afterCrash, type Linearizations } from '../../model/linearizations.ts';
import { isStepFailure, type Observation, type StepFailure } from '../../model/observation.ts';
import type { Oracle } from '../../model/oracle.ts';
import type { Sequence } from '../../model/sequence.ts';
import { diskAfter, withBoot, type RunningBoot } from './running-boot.ts';
import type { Chooser } from './chooser.ts';
import { hidesError } from './durability.ts';
import type { Expiry } from './expiry.ts';
import { baseAfter, type FaultModel } from './fault-model.ts';
import { GroupCaller, type GroupTerms } from './group-boot.ts';
import type { Harness } from './harness.ts';
import type { Judge } from './judge.ts';
import { unreadState, type DecidedState } from './last-boot.ts';
import { Ledger } from './ledger.ts';
import { applyPatch, type Patch } from './flush-patch.ts';
import { diskStartingAt, restartAfter } from './restart.ts';
import { TraceRecorder, type TraceTerms } from './trace-recorder.ts';
import { crashesUpTo, hasDeviceLied, injectedBefore, owedAfter, owedAt, type Crash, type Trace } from './trace.ts';
import { passed, VOID, type Verdict } from './verdict.ts';
import { placesOf, type Workload } from './workload.ts';

const ONE_DEPARTURE =
  'Recovery can do its work in many orders. The last one of each history was tried with one departure from the plain order at a time, and once for kills that look alike to it.';

/** Ways to run the subject other than as it is, which diagnosis uses. */
export interface Instrumentation {
  /** Whether effects record the subject's file and line. */
  readonly sites?: boolean | undefined;
  readonly patch?: Patch | undefined;
  /** In place of the scenario's. */
  readonly concurrency?: number | undefined;
  readonly processes?: number | undefined;
}

/** A later boot leaves a trace to cut, unless the history ends in it. */
export type Continuation = { readonly type: 'traced'; readonly trace: Trace } | Verdict;

/** What a boot does between `open` and `close`. It gives what went wrong, if anything did. */
type Work = (boot: RunningBoot) => Promise<Observation | undefined>;

/** How the life of a process ended. */
interface Outcome extends Pick<Trace, 'exitedCleanly' | 'stuck'> {
  /** What went wrong that no I/O error or signal excuses. */
  readonly wrong?: Observation | undefined;
  readonly wrongAt?: number;
}

export class Tracer {
  /** How many processes make the first boot. */
  readonly processes: number;
  readonly #harness: Harness;
  readonly #terms: TraceTerms;
  readonly #judge: Judge;
  readonly #ledger: Ledger;
  readonly #expiry: Expiry;
  readonly #instrumentation: Instrumentation;
  readonly #lateActs: readonly LateAct[] | undefined;

  constructor(
    harness: Harness,
    workload: Workload,
    judge: Judge,
    expiry: Expiry,
    conditions: Instrumentation & Pick<TraceTerms, 'model'> & Pick<BootSettings, 'lateActs'>,
  ) {
    const { scenario } = harness;
    this.processes = conditions.processes ?? scenario.processes ?? 1;
    this.#harness = harness;
    this.#terms = {
      scenario,
      workload,
      model: conditions.model,
      concurrency: conditions.concurrency ?? scenario.concurrency ?? 1,
    };
    this.#judge = judge;
    this.#ledger = new Ledger(judge.expectations);
    this.#expiry = expiry;
    this.#instrumentation = conditions;
    this.#lateActs = conditions.lateActs;
  }

  /** Runs the first boot to its end. A subject that fails in it, one operation at a time and in the plain order, is refused. */
  async first(chooser: Chooser): Promise<Trace> {
    const { workload, model, concurrency } = this.#terms;
    const disk = diskAfter(this.#harness.prepared, 1);
    const recorder = new TraceRecorder(this.#terms, chooser);
    recorder.offerFaults(disk);
    const places = recorder.admitted(placesOf(workload), this.#mayQuitEarly);
    if (this.processes > 1) return this.#firstOfGroup({ workload, places, disk, recorder, chooser });
    const isPlannable = concurrency === 1 && model.hasAny(IO_ERRORS);
    const operations = isPlannable ? places.map((place) => workload.operations[place]) : undefined;

    const settings = this.#instrumented(recorder, { disk, number: 1, operations, ...recorder.choices(disk, false) });
    const outcome = await withBoot(this.#harness.machine, settings, async (boot): Promise<Outcome> => {
      const work: Work = () => boot.apply(workload, places, recorder.client(disk, concurrency > 1));
      const { wrong, exitedCleanly } = await this.#live(boot, recorder, work);
      const stuck = wrong && isStepFailure(wrong) ? wrong : undefined;
      if (stuck && concurrency === 1 && !recorder.hasLeftPlainOrder) throw boot.refusalFor(stuck);
      return { exitedCleanly, stuck };
    });
    if (this.#harness.machine.traits.deterministic) chooser.noteTwins?.(recorder.twinsOfFault);
    return this.#traceOf(recorder, disk, 0, undefined, this.#ledger.start(concurrency > 1), outcome);
  }

  /**
   * Recovers from a crash, checks what shows, and goes on with the operations that are left. After the last crash, whose
   * state is `decided`, the boot opens, reads and closes. One operation follows a failed read, or is part of a race.
   */
  async next(after: Crash, chooser: Chooser, decided?: DecidedState): Promise<Continuation> {
    const judge = this.#judge;
    const oracle = await judge.oracleAt(after);
    const recorder = new TraceRecorder(this.#terms, chooser, decided?.noted);
    const disk = diskAfterCrash(after, this.#terms.model, recorder.noted.choose, decided);
    const start = disk.log.effects.length;
    const hasHadFault = injectedBefore(after) !== undefined;
    const isRace = decided?.meets === 'race';
    if (!hasHadFault && !isRace) recorder.offerFaults(disk);

    const choices = isRace ? recorder.choicesOfRace(disk) : recorder.choices(disk, hasHadFault, decided !== undefined);
    const settings = this.#instrumented(recorder, { disk, number: after.trace.number + 1, ...choices });
    const work: Work = (boot) => this.#resume(boot, recorder, after, oracle, decided);
    const outcome = await withBoot(this.#harness.machine, settings, (boot) => this.#live(boot, recorder, work));
    // In the plain order it was the recovery that has been judged, and its follow-up.
    if (isRace && !recorder.hasDeparted) return VOID;
    if (recorder.couldDepartAgain) this.#harness.machine.caveats.add('recovery-orders', ONE_DEPARTURE);
    const trace = await this.#traceOf(
      recorder,
      disk,
      start,
      after,
      afterCrash(owedAt(after), oracle.sequences),
      outcome,
    );
    const { wrong: observation, wrongAt = 0 } = outcome;
    if (!observation) return { type: 'traced', trace };
    if (isStepFailure(observation) && (await this.#isExcused(after, oracle, trace, observation))) return passed(after);
    if (await this.#expiry.explains(observation, oracle, after, { readAt: [wrongAt] })) return passed(after);
    const kind = await judge.kindOf(oracle, observation);
    return {
      type: 'failed',
      kind,
      crash: after,
      view: disk,
      within: trace,
      observation,
      oracle,
      lastBoot: trace.schedule,
    };
  }

  /** A kill between two operations shows what quitting there would, unless the promises differ. */
  get #mayQuitEarly(): boolean {
    const { scenario, model } = this.#terms;
    if (!this.#harness.machine.traits.inProcess || !this.#judge.contract.judges || this.processes > 1) return false;
    return (
      scenario.durable !== undefined || ((model.hasAny(['none']) || model.failsReads) && !model.hasAnyUnaimed(['kill']))
    );
  }

  async #firstOfGroup(terms: Omit<GroupTerms, 'processes' | 'model' | 'traits'>): Promise<Trace> {
    const { machine } = this.#harness;
    const { disk, recorder } = terms;
    const caller = new GroupCaller({
      ...terms,
      processes: this.processes,
      model: this.#terms.model,
      traits: machine.traits,
    });
    invariant(machine.runGroup !== undefined, 'a scenario with several processes has a machine for them');
    await machine.runGroup(this.#instrumented(recorder, { disk, number: 1, ...recorder.choicesInGroup(disk) }), caller);
    const { interleaving, stuck } = caller;
    const exitedCleanly = !recorder.hasMetError && interleaving.turns.every(({ kills, error }) => !kills && !error);
    const trace = await this.#traceOf(recorder, disk, 0, undefined, this.#ledger.start(true), {
      exitedCleanly,
      stuck,
    });
    return { ...trace, isPlain: false, interleaving };
  }

  /** Opens, works and closes. Once an I/O error has struck or a signal has come, any step may fail. */
  async #live(boot: RunningBoot, recorder: TraceRecorder, work: Work): Promise<Outcome> {
    const beforeClose = (await boot.open()) ?? (await work(boot));
    const wrongAt = boot.disk.clock();
    const inClose = await boot.close();
    const wrong = beforeClose ?? inClose;
    const isExcused = wrong && isStepFailure(wrong) && (recorder.hasMetError || recorder.signal !== undefined);
    // Only after an I/O error does a status other than 0 excuse a loss. It is also the usual way to end on a signal.
    const seemsSaved =
      !recorder.hasMetError || (!boot.hasErrorStatus && hidesError(boot.disk, recorder.marks, this.#terms.scenario));
    const exitedCleanly = !wrong && boot.hasExitedCleanly && seemsSaved;
    return { wrong: isExcused ? undefined : wrong, wrongAt, exitedCleanly, stuck: undefined };
  }

  /**
   * Reads, and if the state is right goes on from it. What shows after a failed read is not judged, since the disk is
   * still whole. The harm is in writing on top of it, so an operation follows.
   */
  async #resume(
    boot: RunningBoot,
    recorder: TraceRecorder,
    after: Crash,
    oracle: Oracle,
    decided: DecidedState | undefined,
  ): Promise<Observation | undefined> {
    const { judges, acceptsEarlier, comparesStates } = this.#judge.contract;
    const unread = decided && unreadState(decided, after, boot, recorder.noted);
    // A process that is quitting may have closed what `read` would look at.
    const read = recorder.signal ? undefined : (unread ?? (await boot.read()));
    if (!read || recorder.signal) return undefined;
    if (isStepFailure(read)) return read;
    const { hasMisread } = recorder;
    const state = hasMisread && decided ? decided.state : read;
    const isAccepted = await this.#judge.accepts(after, oracle, state);
    if (!isAccepted && !hasMisread) return state;
    const matches = isAccepted ? oracle.shown(state) : [];
    const shown = matches.length > 0 ? matches : oracle.sequences;
    recorder.mark(boot.disk, { type: 'recovered', shown, isUnread: unread !== undefined });

    // What a predicate accepted may be no sequence's state, and then nothing says what an operation would give.
    const knowsState = matches.length > 0 || (isAccepted ? !judges : comparesStates && !acceptsEarlier);
    if (!knowsState || (decided?.meets === 'error' && !(hasMisread && judges))) return undefined;
    const left = this.#operationsAfter(after, oracle, present(shown[0], 'some sequence is allowed'));
    // When the state does not tell whether an operation took effect, the next one may rightly be refused.
    const client = recorder.client(boot.disk, shown.length > 1 || this.#throwsWhenOverlapping(after));
    const { workload, model } = this.#terms;
    const places = recorder.admitted(decided ? left.slice(0, 1) : left, false, model.focus.laterOperations);
    return boot.apply(workload, places, client);
  }

  #throwsWhenOverlapping(after: Crash): boolean {
    return this.#terms.concurrency > 1 && crashesUpTo(after)[0].trace.marks.some(({ type }) => type === 'failed');
  }

  /** In order: what a caller would retry, then all that the recovered state lacks. */
  #operationsAfter(after: Crash, oracle: Oracle, shown: Sequence): number[] {
    const lacking = placesOf(this.#terms.workload).filter((place) => !shown.has(place));
    return [...new Set([...this.#judge.retriesAfter(after, oracle, shown), ...lacking])];
  }

  async #isExcused(after: Crash, oracle: Oracle, trace: Trace, failure: StepFailure): Promise<boolean> {
    if (await this.#judge.accepts(after, oracle, failure)) return true;
    return !hasDeviceLied(after) && this.#judge.expectsRefusal(owedAfter(trace, trace.marks.length));
  }

  #instrumented(recorder: TraceRecorder, settings: BootSettings): BootSettings {
    const { patch } = this.#instrumentation;
    // A patch needs sites only where it goes by them.
    const sites = this.#instrumentation.sites && (!patch || this.#harness.shapes.sitesTellCalls);
    if (patch) applyPatch(settings.disk, patch, this.#harness.shapes);
    const isAfterFault = (): boolean => settings.number > 1 || recorder.hasMetError || recorder.hasLeftPlainOrder;
    return { sites, isAfterFault, lateActs: this.#lateActs, ...settings };
  }

  async #traceOf(
    { marks, injected, signal, delayedAt, hastened, schedule, hasLeftPlainOrder }: TraceRecorder,
    disk: Disk,
    start: number,
    after: Crash | undefined,
    first: Linearizations,
    { exitedCleanly, stuck }: Outcome,
  ): Promise<Trace> {
    const linearizations = await this.#ledger.along(first, marks);
    const isPlain = !after && !injected && !hasLeftPlainOrder && this.#terms.concurrency === 1;
    const events = { disk, start, marks, injected, signal, delayedAt, hastened, stuck, exitedCleanly };
    return { number: first.boot, after, ...events, linearizations, schedule, isPlain };
  }
}

/** Unless the power went, nothing has been flushed. The boot then goes on in the same log, and a power cut can take from it. */
function diskAfterCrash(after: Crash, model: FaultModel, choose: Choose, decided: DecidedState | undefined): Disk {
  const { trace, cut } = after;
  const [time, number] = [restartAfter(after), trace.number + 1];
  if (decided) return diskStartingAt(time, number, decided.view.fork(choose));
  if (cut.crash === 'power') return diskStartingAt(time, number, model.viewAfter(after, choose));
  return diskStartingAt(time, number, baseAfter(trace, choose), trace.disk.log.upTo(cut.effects));
}
