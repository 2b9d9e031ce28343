/**
 * Runs the boots that leave a trace: the first, and each later one that applies operations and can crash again. The
 * chooser may give such a boot an I/O fault, and picks the order of its calls.
 */
import { invariant, present } from '../../base/invariant.ts';
import { forked, type CrashView } from '../../faults/crash/crash-view.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import { IO_ERRORS } from '../../faults/fault-classes.ts';
import type { BootSettings } from '../../faults/machine.ts';
import { afterCrash, afterExchange, atStart, type Linearizations } from '../../model/linearizations.ts';
import { isStepFailure, type Observation, type StepFailure } from '../../model/observation.ts';
import type { Oracle } from '../../model/oracle.ts';
import type { Sequence } from '../../model/sequence.ts';
import { diskAfter, withBoot, type RunningBoot } from './running-boot.ts';
import type { Chooser } from './chooser.ts';
import type { FaultModel } from './fault-model.ts';
import { GroupCaller, type GroupTerms } from './group-boot.ts';
import type { Harness } from './harness.ts';
import type { Judge } from './judge.ts';
import { applyPatch, type Patch } from './flush-patch.ts';
import { TraceRecorder } from './trace-recorder.ts';
import { hasDeviceLied, injectedBefore, owedAfter, owedAt, type Crash, type Trace } from './trace.ts';
import { passed, type Verdict } from './verdict.ts';
import { placesOf, type Workload } from './workload.ts';

/** Ways to run the subject other than as it is, which diagnosis uses. */
export interface Instrumentation {
  /** Whether effects record the subject's file and line. */
  readonly sites?: boolean | undefined;
  readonly patch?: Patch | undefined;
  /** In place of the scenario's. */
  readonly concurrency?: number | undefined;
  readonly processes?: number | undefined;
}

/** A crash state of which some is decided, and the choices that did that. */
export interface DecidedState {
  readonly view: CrashView;
  readonly survivors: readonly number[];
}

/** A later boot leaves a trace to cut, unless the history ends in it. */
export type Continuation = { readonly type: 'traced'; readonly trace: Trace } | Verdict;

/** What a boot does between `open` and `close`. It gives what went wrong, if anything did. */
type Work = (boot: RunningBoot) => Promise<Observation | undefined>;

export class Tracer {
  /** How many processes make the first boot. */
  readonly processes: number;
  readonly #harness: Harness;
  readonly #workload: Workload;
  readonly #model: FaultModel;
  readonly #judge: Judge;
  readonly #instrumentation: Instrumentation;
  readonly #concurrency: number;

  constructor(harness: Harness, workload: Workload, model: FaultModel, judge: Judge, instrumentation: Instrumentation) {
    this.processes = instrumentation.processes ?? harness.scenario.processes ?? 1;
    this.#harness = harness;
    this.#workload = workload;
    this.#model = model;
    this.#judge = judge;
    this.#instrumentation = instrumentation;
    this.#concurrency = instrumentation.concurrency ?? harness.scenario.concurrency ?? 1;
  }

  /** Runs the first boot to its end. A subject that fails in it with no fault is refused. */
  async first(chooser: Chooser): Promise<Trace> {
    const workload = this.#workload;
    const disk = diskAfter(this.#harness.prepared, 1);
    const recorder = new TraceRecorder(workload, chooser, this.#concurrency);
    recorder.offerFaults(disk, this.#model);
    const places = recorder.admitted(placesOf(workload));
    if (this.processes > 1) return this.#firstOfGroup({ workload, places, disk, recorder, chooser });
    const isPlannable = this.#concurrency === 1 && this.#model.hasAny(IO_ERRORS);
    const operations = isPlannable ? places.map((place) => workload.operations[place]) : undefined;

    await withBoot(
      this.#harness.machine,
      this.#instrumented(recorder, { disk, number: 1, operations }),
      async (boot) => {
        const failure = await live(boot, recorder, () => boot.apply(workload, places, recorder.client(disk, false)));
        if (failure && isStepFailure(failure)) throw boot.refusalFor(failure);
      },
    );
    return this.#traceOf(recorder, disk, 0, undefined, atStart(this.#judge.expectations.empty));
  }

  /**
   * Recovers from a crash, checks what shows, and goes on with the operations that are left. After the last crash, whose
   * state is `decided` as far as a recovery with no fault looks, it only opens, reads and closes.
   */
  async next(after: Crash, chooser: Chooser, decided?: DecidedState): Promise<Continuation> {
    const judge = this.#judge;
    const oracle = await judge.oracleAt(after);
    const recorder = new TraceRecorder(this.#workload, chooser, this.#concurrency, decided?.survivors);
    const disk = this.#diskAfter(after, recorder, decided);
    const start = disk.log.effects.length;
    if (!injectedBefore(after)) recorder.offerFaults(disk, this.#model);

    const settings = this.#instrumented(recorder, { disk, number: after.trace.number + 1 });
    const work: Work = (boot) => this.#resume(boot, recorder, after, oracle, decided === undefined);
    const observation = await withBoot(this.#harness.machine, settings, (boot) => live(boot, recorder, work));
    const trace = await this.#traceOf(recorder, disk, start, after, afterCrash(owedAt(after), oracle.sequences));
    if (!observation) return { type: 'traced', trace };
    if (isStepFailure(observation) && (await this.#isExcused(after, oracle, trace, observation))) return passed(after);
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

  async #firstOfGroup(terms: Omit<GroupTerms, 'processes' | 'model' | 'traits'>): Promise<Trace> {
    const { machine } = this.#harness;
    const { disk, recorder } = terms;
    const caller = new GroupCaller({ ...terms, processes: this.processes, model: this.#model, traits: machine.traits });
    invariant(machine.runGroup !== undefined, 'a scenario with several processes has a machine for them');
    await machine.runGroup(this.#instrumented(recorder, { disk, number: 1 }), caller);
    const trace = await this.#traceOf(recorder, disk, 0, undefined, atStart(this.#judge.expectations.empty));
    return { ...trace, isPlain: false, interleaving: caller.interleaving };
  }

  /** Reads, and if the state is right goes on from it. */
  async #resume(
    boot: RunningBoot,
    recorder: TraceRecorder,
    after: Crash,
    oracle: Oracle,
    appliesOperations: boolean,
  ): Promise<Observation | undefined> {
    const state = await boot.read();
    if (isStepFailure(state) || !(await this.#judge.accepts(after, oracle, state))) return state;
    const matches = oracle.shown(state);
    const shown = matches.length > 0 ? matches : oracle.sequences;
    recorder.mark(boot.disk, { type: 'recovered', shown });
    // What a predicate accepted may be no sequence's state, and then nothing says what an operation would give.
    if (!appliesOperations || (matches.length === 0 && this.#judge.contract.judges)) return undefined;
    const places = recorder.admitted(
      this.#operationsAfter(after, oracle, present(shown[0], 'some sequence is allowed')),
    );
    // When the state does not tell whether an operation took effect, the next one may rightly be refused.
    return boot.apply(this.#workload, places, recorder.client(boot.disk, shown.length > 1));
  }

  /** In order: what a caller would retry, then all that the recovered state lacks. */
  #operationsAfter(after: Crash, oracle: Oracle, shown: Sequence): number[] {
    const lacking = placesOf(this.#workload).filter((place) => !shown.has(place));
    return [...new Set([...this.#judge.retriesAfter(after, oracle, shown), ...lacking])];
  }

  async #isExcused(after: Crash, oracle: Oracle, trace: Trace, failure: StepFailure): Promise<boolean> {
    if (await this.#judge.accepts(after, oracle, failure)) return true;
    return !hasDeviceLied(after) && this.#judge.expectsRefusal(owedAfter(trace, trace.marks.length));
  }

  /** After a kill nothing has been flushed, so the boot goes on in the same log, and a power cut can still take from it. */
  #diskAfter(after: Crash, { choose }: TraceRecorder, decided: DecidedState | undefined): Disk {
    const { disk, number } = after.trace;
    if (decided) return diskAfter(disk, number + 1, decided.view.fork(choose));
    if (after.cut.crash !== 'kill') return diskAfter(disk, number + 1, this.#model.viewAfter(after, choose));
    return diskAfter(disk, number + 1, forked(disk.base, choose), disk.log.upTo(after.cut.effects));
  }

  #instrumented(recorder: TraceRecorder, settings: BootSettings): BootSettings {
    const { patch } = this.#instrumentation;
    // A patch needs sites only where it goes by them.
    const sites = this.#instrumentation.sites && (!patch || this.#harness.shapes.sitesTellCalls);
    if (patch) applyPatch(settings.disk, patch, this.#harness.shapes);
    const isAfterFault = (): boolean => settings.number > 1 || recorder.hasMetError;
    return { ...settings, ...recorder.decisions, sites, isAfterFault };
  }

  async #traceOf(
    { marks, injected, schedule }: TraceRecorder,
    disk: Disk,
    start: number,
    after: Crash | undefined,
    first: Linearizations,
  ): Promise<Trace> {
    const linearizations = [first];
    let owed = first;
    for (const mark of marks) {
      owed = await afterExchange(owed, mark, this.#judge.expectations);
      linearizations.push(owed);
    }
    const isPlain = !after && !injected && !schedule.order && this.#concurrency === 1;
    return {
      isPlain,
      number: first.boot,
      after,
      disk,
      start,
      marks,
      linearizations,
      injected,
      schedule,
      oracles: new Map(),
    };
  }
}

/** Opens, works and closes. Gives what went wrong, but once an I/O error has struck, any step may fail. */
async function live(boot: RunningBoot, recorder: TraceRecorder, work: Work): Promise<Observation | undefined> {
  const beforeClose = (await boot.open()) ?? (await work(boot));
  const inClose = await boot.close();
  const wrong = beforeClose ?? inClose;
  return wrong && isStepFailure(wrong) && recorder.hasMetError ? undefined : wrong;
}
