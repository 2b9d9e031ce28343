/**
 * Runs one history and gives its verdict. A history is a first boot, a cut in its trace, and a recovery from that crash;
 * at a greater depth the recovery goes on, and is cut in turn. The chooser makes every decision on the way, so an
 * executor knows nothing of searching, replaying or shrinking. Only validation makes one.
 */
import { CorruptView } from '../../faults/crash/corrupt-view.ts';
import { isCrash } from '../../faults/fault-classes.ts';
import { processFor } from '../../faults/group.ts';
import { andThen, type Awaitable, type LateAct } from '../../faults/machine.ts';
import { isExit, type Schedule } from '../../faults/schedule.ts';
import type { Contract } from '../../model/contract.ts';
import type { Expectations } from '../../model/expectations.ts';
import type { Oracle } from '../../model/oracle.ts';
import { NO_FAULT, ScheduleChooser, type Chooser } from './chooser.ts';
import { CrashState, type Meter, type Recoveries } from './crash-state.ts';
import { cutsOf, withoutIdleFailures } from './cuts.ts';
import { Expiry } from './expiry.ts';
import type { FaultModel } from './fault-model.ts';
import type { Harness } from './harness.ts';
import { Judge } from './judge.ts';
import { LastBoot } from './last-boot.ts';
import type { CacheLeaf, RecoveryCache } from './recovery-cache.ts';
import { failureIn } from './state-failure.ts';
import { cleanEnd, owedAt, type Crash, type Cut, type Trace } from './trace.ts';
import { Tracer, type Continuation, type Instrumentation } from './tracer.ts';
import { Usability } from './usability.ts';
import { passed, VOID, type Failure, type Verdict } from './verdict.ts';
import { idAt, type Workload } from './workload.ts';

/** What may differ between two executors of one validated workload. */
export interface Conditions extends Instrumentation {
  readonly model: FaultModel;
  readonly contract: Contract;
  readonly cache: RecoveryCache;
  readonly meter: Meter;
  readonly lateActs?: readonly LateAct[] | undefined;
}

/** Told of each later boot that has run to its end, so that a search can start other histories from it. */
export type OnTrace = (trace: Trace, cuts: readonly Cut[]) => void;

export class Executor {
  readonly harness: Harness;
  readonly workload: Workload;
  readonly expectations: Expectations;
  readonly conditions: Conditions;
  readonly model: FaultModel;
  readonly #judge: Judge;
  readonly #expiry: Expiry;
  readonly #tracer: Tracer;
  readonly #usability: Usability;
  readonly #recoveries: Recoveries;
  readonly #lastBoot: LastBoot;

  constructor(harness: Harness, workload: Workload, expectations: Expectations, conditions: Conditions) {
    const { model, contract, cache, meter } = conditions;
    this.harness = harness;
    this.workload = workload;
    this.expectations = expectations;
    this.conditions = conditions;
    this.model = model;
    const caller = {
      retries: harness.scenario.idempotent === true,
      goesOn: model.depth > 1,
      processOf: (place: number): number => processFor(idAt(workload, place), this.processes),
      followsUp: !harness.machine.traits.judgesItself,
      standAlone: harness.machine.traits.operationsStandAlone === true,
    };
    this.#judge = new Judge(contract, expectations, caller);
    this.#expiry = new Expiry(harness, workload, expectations, conditions.lateActs);
    this.#tracer = new Tracer(harness, workload, this.#judge, this.#expiry, conditions);
    this.#usability = new Usability(harness, workload, this.#judge, this.#expiry);
    this.#recoveries = { machine: harness.machine, model, cache, meter };
    this.#lastBoot = new LastBoot(this.#recoveries, contract, (crash) => this.recover(crash, NO_FAULT));
  }

  get processes(): number {
    return this.#tracer.processes;
  }

  with(changes: Partial<Conditions>): Executor {
    return new Executor(this.harness, this.workload, this.expectations, { ...this.conditions, ...changes });
  }

  /** Runs one history from the start. */
  async run(chooser: Chooser): Promise<Verdict> {
    const trace = await this.firstBoot(chooser);
    return this.runFrom(trace, this.cutsOf(trace), chooser);
  }

  /** Runs a history that was written down, and gives its failure if it has one. */
  async failureOf(schedule: Schedule): Promise<Failure | undefined> {
    // A search leaves out a clean end where a crash stands for it, but a shorter history may need no crash.
    const executor = this.with({ model: this.model.withCleanEnds() });
    const verdict = await executor.run(new ScheduleChooser(schedule));
    return verdict.type === 'failed' ? verdict : undefined;
  }

  firstBoot(chooser: Chooser = NO_FAULT): Promise<Trace> {
    return this.#tracer.first(chooser);
  }

  cutsOf(trace: Trace): Cut[] {
    return cutsOf(trace, this.workload, this.model, this.#judge);
  }

  /** Those of them that a search must try. The others show nothing more. */
  cutsToSearch(trace: Trace): Cut[] {
    return withoutIdleFailures(trace, this.cutsOf(trace), this.#judge);
  }

  /** Picks how a boot ends, and runs the rest of the history. */
  runFrom(trace: Trace, cuts: readonly Cut[], chooser: Chooser, onTrace?: OnTrace): Awaitable<Verdict> {
    const cut = cuts.length > 0 ? chooser.ending(cuts) : undefined;
    if (!cut) return VOID;
    const crash = { trace, cut };
    if (this.mayContinue(crash) && chooser.continues()) return this.continueAfter(crash, chooser, onTrace);
    return this.recover(crash, chooser);
  }

  /** Whether a traced boot can follow. After the last crash only an I/O error or a race is left. */
  mayContinue(crash: Crash): boolean {
    return this.#mayCrashAgain(crash) || this.#lastBoot.mayRunAgain(crash);
  }

  /** Traces the boot after a crash, and runs the rest of the history from that. */
  async continueAfter(crash: Crash, chooser: Chooser, onTrace?: OnTrace): Promise<Verdict> {
    const next = await this.nextBoot(crash, chooser);
    if (next.type !== 'traced') return next;
    const cuts = this.cutsOf(next.trace);
    onTrace?.(next.trace, cuts);
    return this.runFrom(next.trace, cuts, chooser, onTrace);
  }

  async nextBoot(crash: Crash, chooser: Chooser): Promise<Continuation> {
    const isLastCrash = !this.#mayCrashAgain(crash);
    const decided = isLastCrash ? await this.#lastBoot.decide(crash, chooser) : undefined;
    if (isLastCrash && !decided) return VOID;
    this.conditions.meter.recoveries++;
    return this.#tracer.next(crash, chooser, decided);
  }

  /** Reopens after the last crash, judges what shows, and then sees that the system can still be written. */
  recover(crash: Crash, chooser: Chooser): Awaitable<Verdict> {
    return andThen(this.conditions.contract.judges ? this.#judge.oracleAt(crash) : undefined, (oracle) =>
      CrashState.recover(this.#recoveries, crash, chooser, (state, leaf) => this.#verdictOn(state, leaf, oracle)),
    );
  }

  /** Reopens after a boot that closed cleanly. */
  restartAfter(trace: Trace): Awaitable<Verdict> {
    return this.recover({ trace, cut: cleanEnd(trace) }, NO_FAULT);
  }

  #verdictOn(state: CrashState, recovered: CacheLeaf, oracle: Oracle | undefined): Awaitable<Verdict> {
    const { crash, view } = state;
    const observation = recovered.result;
    if (view instanceof CorruptView && !view.corruption) return VOID;
    this.conditions.contract.collect?.(owedAt(crash).acknowledged, observation);
    if (!oracle) return passed(crash);
    const stuck = isExit(crash.cut.crash) && crash.trace.stuck;
    if (stuck) return failureIn(state, this.#judge, oracle, stuck);
    return andThen(this.#judge.accepts(crash, oracle, observation), (isAccepted): Awaitable<Verdict> => {
      if (!isAccepted) return this.#failureUnlessExpired(state, recovered, oracle);
      return andThen(this.#usability.failureAfter(state, recovered, oracle), (failure) => failure ?? passed(crash));
    });
  }

  async #failureUnlessExpired(state: CrashState, { result, time }: CacheLeaf, oracle: Oracle): Promise<Verdict> {
    await state.releaseMachine();
    const hasExpired = await this.#expiry.explains(result, oracle, state.crash, { readAt: [time] });
    return hasExpired ? passed(state.crash) : failureIn(state, this.#judge, oracle, result);
  }

  #mayCrashAgain({ trace, cut }: Crash): boolean {
    return (isCrash(cut.crash) || cut.crash === 'term') && trace.number < this.model.depth;
  }
}
