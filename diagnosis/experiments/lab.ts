/**
 * Experiments on one boot of a failing history. A disk is only a list of effects, so any can be built: the history with
 * a call left out, two calls swapped, or a torn write made whole. The real recovery then runs on it, and is judged as
 * after a kill at some point of the boot. The subject's code is never changed.
 */
import { present } from '../../base/invariant.ts';
import { mildest, type Choose } from '../../faults/choose.ts';
import { forked, type CrashView } from '../../faults/crash/crash-view.ts';
import { KillView } from '../../faults/crash/kill-view.ts';
import type { Actor } from '../../faults/disk/actors.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import { LogView } from '../../faults/disk/log-view.ts';
import { Log } from '../../faults/disk/log.ts';
import type { View } from '../../faults/disk/view.ts';
import { NO_FAULT } from '../../histories/execute/chooser.ts';
import type { Executor } from '../../histories/execute/executor.ts';
import { FaultModel } from '../../histories/execute/fault-model.ts';
import { eventsOf, isEffect, type Crash, type Cut, type Prefix } from '../../histories/execute/trace.ts';
import type { Trace, TraceEvent } from '../../histories/execute/trace.ts';
import type { Failure, Verdict } from '../../histories/execute/verdict.ts';
import type { Budget } from '../../histories/search/budget.ts';
import type { FailingHistory } from '../../histories/shrink/shrink.ts';
import { isStepFailure } from '../../model/observation.ts';

/** A moment of the boot, and the event that led to it. The first has none. */
export interface Point extends Prefix {
  readonly place: number;
  readonly event: TraceEvent | undefined;
}

/** Ends a diagnosis that was interrupted, or is past its time. */
export class OutOfTime extends Error {}

export class Lab {
  readonly history: FailingHistory;
  readonly trace: Trace;
  readonly budget: Budget;
  /** One after each event that can change a verdict. */
  readonly points: readonly Point[];
  readonly #base: View;

  /** `trace` is the history's last boot, or the same boot without its I/O fault. */
  constructor(history: FailingHistory, budget: Budget, trace: Trace = history.failure.crash.trace) {
    const { view, within, crash } = history.failure;
    this.history = history;
    this.trace = trace;
    this.budget = budget;
    this.points = pointsOf(trace);
    // The last recovery may have decided more of an earlier power cut.
    this.#base = forked(!within && view instanceof LogView ? view.base : crash.trace.disk.base, mildest);
  }

  get effects(): readonly Effect[] {
    return this.trace.disk.log.effects;
  }

  /** Where the history's crash lies. */
  get stop(): Point {
    return this.pointAt(this.history.failure.crash.cut);
  }

  /** Only the simulator knows. */
  actorOf(effect: Effect): Actor | undefined {
    return this.trace.disk.actors?.at(this.effects.indexOf(effect));
  }

  point(place: number): Point {
    return present(this.points[place], 'a place lies within the boot');
  }

  /** The last point that lies within a prefix. */
  pointAt({ effects, marks }: Prefix): Point {
    return this.points.findLast((it) => it.effects <= effects && it.marks <= marks) ?? this.point(0);
  }

  /** The changes made before a point. */
  upTo({ effects }: Pick<Prefix, 'effects'>): Effect[] {
    return this.effects.slice(0, effects).filter(isChange);
  }

  /** The changes made after one point, up to another. */
  between(from: Point, to: Point): Effect[] {
    return this.effects.slice(from.effects, to.effects).filter(isChange);
  }

  /** The boot's first disk with these effects, in this order. */
  diskOf(effects: readonly Effect[]): View {
    const log = new Log(this.trace.disk.log.firstId);
    const disk = new LogView(this.#base, log, Infinity);
    for (const effect of effects)
      log.add('sizeBefore' in effect ? { ...effect, sizeBefore: disk.size(effect.inode) } : effect);
    return disk;
  }

  /** What is wrong, if anything, when the process stops at the point and leaves these effects. */
  failureAt(point: Point, effects: readonly Effect[] = this.upTo(point)): Promise<Failure | undefined> {
    return this.#failureAfter(this.#cutAt(point), effects);
  }

  async passesAt(point: Point, effects?: readonly Effect[]): Promise<boolean> {
    return !(await this.failureAt(point, effects));
  }

  /** What is wrong if the history ends where it does, but in another way. */
  failureIf(ending: Partial<Cut>, effects: readonly Effect[] = this.upTo(this.stop)): Promise<Failure | undefined> {
    return this.#failureAfter({ ...this.#cutAt(this.stop), ...ending }, effects);
  }

  /** What follows the crash. */
  protected async run(executor: Executor, crash: Crash): Promise<Verdict> {
    return executor.recover(crash, NO_FAULT);
  }

  async #failureAfter(cut: Cut, effects: readonly Effect[]): Promise<Failure | undefined> {
    if (!(await this.budget.allowsMore())) throw new OutOfTime();
    const { executor } = this.history;
    const model = new GivenDisk(executor.model.withCleanEnds(), this.trace, this.diskOf(effects));
    const verdict = await this.run(executor.with({ model }), { trace: this.trace, cut });
    return verdict.type === 'failed' && !isOtherMatter(verdict, this.history.failure) ? verdict : undefined;
  }

  #cutAt(point: Point): Cut {
    const { trace, cut } = this.history.failure.crash;
    if (trace === this.trace && point === this.stop) return cut;
    const { effects, marks } = point;
    return { crash: 'kill', operation: -1, offset: 0, effects, marks, downtime: cut.downtime };
  }
}

/**
 * A `close` that does harm spoils the second restart on every disk, and a stale lock every next operation. Either would
 * hide the difference that is sought, in a history that failed before any follow-up.
 */
function isOtherMatter(found: Failure, sought: Failure): boolean {
  const stopsOperation = ({ observation }: Failure): boolean =>
    isStepFailure(observation) && observation.step === 'apply';
  if (!found.followUp || sought.followUp) return false;
  return found.followUp.length === 0 || (stopsOperation(found) && !stopsOperation(sought));
}

/** A fault model in which every crash of one boot leaves one disk. */
class GivenDisk extends FaultModel {
  readonly #trace: Trace;
  readonly #disk: View;

  constructor(model: FaultModel, trace: Trace, disk: View) {
    super(model);
    this.#trace = trace;
    this.#disk = disk;
  }

  override viewAfter(crash: Crash, choose: Choose): CrashView {
    if (crash.trace !== this.#trace) return super.viewAfter(crash, choose);
    return new KillView(this.#disk, new Log(Infinity), 0, choose);
  }
}

/** Whether an effect is the subject's own change to the disk. */
export function isChange({ type, call }: Effect): boolean {
  return (type === 'name' || type === 'write' || type === 'resize' || type === 'attributes') && call !== 'revert';
}

function pointsOf(trace: Trace): Point[] {
  const points: Point[] = [{ place: 0, effects: trace.start, marks: 0, event: undefined }];
  let effects = trace.start;
  let marks = 0;
  for (const event of eventsOf(trace)) {
    if (isEffect(event)) effects++;
    else marks++;
    if (!isEffect(event) || isChange(event)) points.push({ place: points.length, effects, marks, event });
  }
  return points;
}
