/**
 * A boot's filesystem calls, immediates and timers never reach Node's event loop. They wait here, so that their order
 * is ours to choose and the same in every run, and so that a timer costs no real time.
 */
import type { Actor } from '../../faults/disk/actors.ts';
import type { Request } from './sleep-set.ts';
import type { Clock } from './clock.ts';
import { LoopTask, type Timeout, TimerQueue } from './timer.ts';

/** Work that keeps making more work lets the others have one turn in this many. */
const FAIR_TURN = 1024;

/** A timer of Node's own, from a `setTimeout` that was captured before the patch. */
export interface RealTimer {
  readonly _destroyed: boolean;
  hasRef(): boolean;
}

/** An asynchronous filesystem call, between two of its requests. */
export class PendingCall extends LoopTask {
  readonly request: Request | undefined;

  constructor(complete: () => void, actor: Actor, request: Request | undefined) {
    super(complete, actor);
    this.request = request;
  }
}

/** What one boot has pending, and which of it comes next. */
export class Loop {
  readonly timers = new TimerQueue();
  /** Real work that will end soon, such as hashing. Everything else waits for it. */
  jobs = 0;
  /** Real work that may stay, such as a child process. Timers keep to real time meanwhile. */
  handles = 0;
  /** Set while a step is waiting for something to do. */
  wake: (() => void) | undefined;
  /** Once there has been such work, what is ready when depends on real time. */
  hasHadHandles = false;
  /** Grows whenever a call, an immediate or a timer is added, or some task runs. */
  changes = 0;
  private readonly quickCalls: PendingCall[] = [];
  private readonly flushes: PendingCall[] = [];
  private readonly immediates: LoopTask[] = [];
  private readonly clock: Clock;
  private next: LoopTask | undefined;
  private realTimers: RealTimer[] | undefined;
  private turnsWithoutTimer = 0;

  constructor(clock: Clock) {
    this.clock = clock;
  }

  get hasReadyWork(): boolean {
    return this.hasCalls || this.hasImmediates || this.next !== undefined;
  }

  get hasCalls(): boolean {
    return this.quickCalls.length + this.flushes.length > 0;
  }

  get hasImmediates(): boolean {
    return this.immediates.length > 0;
  }

  /** In the plain order: the oldest first, and flushes last. */
  get calls(): PendingCall[] {
    return [...this.quickCalls, ...this.flushes];
  }

  get hasOpenHandles(): boolean {
    this.realTimers &&= this.realTimers.filter((timer) => !timer._destroyed);
    return this.handles > 0 || (this.realTimers?.some((timer) => timer.hasRef()) ?? false);
  }

  noteRealTimer(timer: RealTimer): void {
    (this.realTimers ??= []).push(timer);
  }

  submit(call: PendingCall): void {
    this.changes++;
    (call.request?.isSlow ? this.flushes : this.quickCalls).push(call);
    this.wake?.();
  }

  /** Puts a task ahead of all others. */
  runNext(task: LoopTask): void {
    this.next = task;
  }

  holds(task: LoopTask): boolean {
    return this.immediates.includes(task);
  }

  defer(task: LoopTask): void {
    this.changes++;
    this.immediates.push(task);
    this.wake?.();
  }

  schedule(timer: Timeout): void {
    this.changes++;
    timer.due = Math.floor(this.clock.elapsed) + timer.delay;
    this.timers.add(timer);
    this.wake?.();
  }

  /** Counts real work until the result is called. */
  hold(kind: 'jobs' | 'handles'): () => void {
    let held = true;
    this.hasHadHandles ||= kind === 'handles';
    this[kind]++;
    return () => {
      if (held) this[kind]--;
      held = false;
      this.wake?.();
    };
  }

  /** The next call or immediate, or a timer that these have kept waiting. */
  takeReady(scheduler?: { takeReady(): LoopTask | undefined }): LoopTask | undefined {
    if (!this.hasReadyWork) return undefined;
    const urgent = this.next ?? this.takeStarved(++this.turnsWithoutTimer);
    this.next = undefined;
    if (urgent) return urgent;
    return scheduler
      ? scheduler.takeReady()
      : (this.quickCalls.shift() ?? this.flushes.shift() ?? this.takeImmediate());
  }

  takeCall(call: PendingCall): PendingCall {
    const queue = call.request?.isSlow ? this.flushes : this.quickCalls;
    queue.splice(queue.indexOf(call), 1);
    return call;
  }

  takeImmediate(): LoopTask | undefined {
    return this.immediates.shift();
  }

  /** Moves the clock to the timer's time. */
  takeTimer(timer: Timeout): Timeout {
    this.turnsWithoutTimer = 0;
    this.clock.advanceTo(timer.due);
    this.timers.remove(timer);
    if (timer.repeats) this.schedule(timer);
    return timer;
  }

  private takeStarved(turn: number): LoopTask | undefined {
    if (turn < FAIR_TURN) return undefined;
    if (turn % FAIR_TURN === 1) return this.immediates.shift();
    if (turn % FAIR_TURN === 2) return this.flushes.shift();
    if (turn % FAIR_TURN !== 0) return undefined;
    // The longer the streak, the more time it has taken: a minute after some 350,000 turns.
    this.clock.advanceTo(this.clock.elapsed + turn / FAIR_TURN);
    const timer = this.timers.first;
    return timer && timer.due <= this.clock.elapsed ? this.takeTimer(timer) : undefined;
  }
}
