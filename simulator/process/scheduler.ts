/**
 * Puts the event loop's freedoms to the chooser: which pending call ends next, whether one overtakes a synchronous call,
 * whether an immediate or a timer comes first, and whether a signal or an operation arrives. Choice 0 is the loop's plain
 * order. A choice is offered only where there is something to choose, so a synchronous subject never meets one.
 */
import type { Caveats } from '../../base/caveats.ts';
import { present } from '../../base/invariant.ts';
import type { Actor } from '../../faults/disk/actors.ts';
import type { Choices } from '../../faults/machine.ts';
import type { Clock } from './clock.ts';
import type { Loop, PendingCall } from './loop.ts';
import { conflict, DelayedSet, SleepSet, type Request } from './sleep-set.ts';
import type { LoopTask, Timeout } from './timer.ts';

/** The calls of one step take less than this in all, so only a timer that is due within it can come between them. */
export const STEP_MILLISECONDS = 1000;
/** An interval could come between any two calls. After a few times, it has nothing new to show. */
const EARLY_FIRINGS_PER_STEP = 2;
const MOST_CHOICES_PER_STEP = 512;
/** An operation may poll until the stalled work is done, so the stall must end. */
const MOST_CALLS_PAST_STALL = 64;

const TOO_MANY = `A step had more than ${MOST_CHOICES_PER_STEP} points at which its order could differ. The later ones ran in the plain order.`;
const REAL_TIMING =
  'The subject uses sockets or other real work, whose timing cannot be replayed. Its calls and timers during a step ran in the plain order.';

/** What a scheduler needs of its process. */
export interface Scheduled {
  readonly loop: Loop;
  readonly clock: Clock;
  readonly caveats: Caveats;
  /** Whether the subject's lines are being recorded. */
  readonly sites: boolean;
  actor: Actor;
  /** The signals that it has a handler for. */
  handledSignals(): string[];
  deliveryOf(signal: string): LoopTask;
}

export class Scheduler {
  /** An operation that is held back: what begins it, and the loop's count of changes when it could have begun. */
  heldBack: { readonly begin: LoopTask; readonly since: number } | undefined;
  readonly #process: Scheduled;
  readonly #loop: Loop;
  readonly #choices: Choices;
  /** Nothing where other processes run in between, and so may tell any two orders apart. */
  readonly #asleep: SleepSet | undefined;
  /** The call that waits until no other is left. A boot has one at most. */
  #stalled: PendingCall | undefined;
  #callsPastStall = 0;
  // Of the step that is under way.
  #slack = STEP_MILLISECONDS;
  #asked = 0;
  #firedEarly: string[] = [];

  constructor(process: Scheduled, choices: Choices) {
    this.#process = process;
    this.#loop = process.loop;
    this.#choices = choices;
    this.#asleep = choices.delaying ? new DelayedSet(choices.delaying) : choices.nothingNew && new SleepSet();
  }

  stepBegins(): void {
    this.#slack = STEP_MILLISECONDS;
    this.#asked = 0;
    this.#firedEarly = [];
    this.#asleep?.wakeAllBut(undefined);
  }

  /** A call has ended, and its caller goes on. */
  subjectResumes(): void {
    this.#asleep?.wakeAllBut(this.#process.actor);
  }

  /** A flush covers only what came before it began, so its beginning is an access too. */
  flushBegins(request: Request): void {
    this.#asleep?.wakeFor(request);
  }

  /** For a choice between steps, where the timing of real work plays no part. */
  choose(options: number): number {
    return options > 1 ? (this.#choices.turn?.(options) ?? 0) : 0;
  }

  /** Takes a timer that the chooser has put first. */
  hasten(timer: Timeout, isBetweenSteps: boolean): Timeout {
    this.#choices.hastens?.({ site: this.#process.sites ? timer.site : undefined, isBetweenSteps });
    return this.#loop.takeTimer(timer);
  }

  takeSignal(): LoopTask | undefined {
    const handled = this.#choices.signal ? this.#process.handledSignals() : [];
    const signal = handled.length > 0 ? this.#choices.signal?.(handled) : undefined;
    return signal === undefined ? undefined : this.#process.deliveryOf(signal);
  }

  /** What comes from outside at this turn of the loop: a signal, or the operation that was held back. */
  takeArrival(): LoopTask | undefined {
    if (this.#loop.hasHadHandles) return undefined;
    return this.takeSignal() ?? this.#takeHeldBack();
  }

  /** What the loop runs next, when it has a call or an immediate ready. */
  takeReady(): LoopTask | undefined {
    const loop = this.#loop;
    const other = this.takeArrival() ?? this.#takeAheadOfCalls();
    if (!other && loop.hasCalls) return this.#takeCall();
    this.#asleep?.wakeAllBut(undefined);
    return other ?? loop.takeImmediate();
  }

  /** The thread pool does not wait for synchronous code. Lets pending calls do their work before this request does. */
  beforeSynchronous(request: Request): void {
    for (let first = this.#pickOvertaker(request); first; first = this.#pickOvertaker(request)) this.runUnheard(first);
    this.#asleep?.wakeFor(request);
  }

  /** Does a pending call's work, without telling the subject. */
  runUnheard({ request, actor }: PendingCall): void {
    const process = this.#process;
    const caller = process.actor;
    this.#asleep?.wakeFor(request);
    process.actor = actor ?? caller;
    request?.run();
    process.actor = caller;
  }

  /** Whether a choice within a step may be offered. Says in the report if not. */
  mayDeviate(): boolean {
    if (!this.#choices.turn) return false;
    const { caveats } = this.#process;
    if (this.#loop.hasHadHandles) caveats.add('real-timing', REAL_TIMING);
    else if (++this.#asked > MOST_CHOICES_PER_STEP) caveats.add('too-many-orders', TOO_MANY);
    else return true;
    return false;
  }

  /** Until the loop has changed, to begin it would only repeat the run in which it was not held. */
  #takeHeldBack(): LoopTask | undefined {
    const { heldBack } = this;
    if (!heldBack || heldBack.since === this.#loop.changes) return undefined;
    return this.mayDeviate() && this.choose(2) === 1 ? heldBack.begin : undefined;
  }

  #takeAheadOfCalls(): LoopTask | undefined {
    const loop = this.#loop;
    const timer = this.#earlyTimer();
    const takers: (() => LoopTask | undefined)[] = [];
    if (loop.hasCalls && loop.hasImmediates) takers.push(() => loop.takeImmediate());
    if (timer) takers.push(() => this.#takeEarly(timer));
    if (takers.length === 0 || !this.mayDeviate()) return undefined;
    return takers[this.choose(takers.length + 1) - 1]?.();
  }

  #earlyTimer(): Timeout | undefined {
    const timer = this.#loop.timers.firstWithin(this.#process.clock.elapsed + this.#slack);
    const firings = this.#firedEarly.filter((place) => place === timer?.place).length;
    return firings < EARLY_FIRINGS_PER_STEP ? timer : undefined;
  }

  #takeEarly(timer: Timeout): Timeout {
    this.#slack -= Math.max(0, timer.due - this.#process.clock.elapsed);
    this.#firedEarly.push(timer.place);
    return this.hasten(timer, false);
  }

  #takeCall(): LoopTask {
    const calls = this.#loop.calls;
    const { order } = this.#choices;
    const isStalling = this.#stalled && calls.length > 1 && this.#callsPastStall++ < MOST_CALLS_PAST_STALL;
    const isAwake = (call?: PendingCall): boolean =>
      !(isStalling && call === this.#stalled) && !this.#asleep?.has(call?.request);
    const awake = [...calls.keys()].filter((place) => isAwake(calls[place]));
    // Where operations overlap, the first release chose this order too, and its replay files hold those choices.
    const choose = order ?? (calls.length > 1 && this.mayDeviate() ? this.#choices.turn : undefined);
    const pick = this.#pickAmong(calls, awake, calls.length > 1 ? choose : undefined);
    const call = present(calls[pick], 'the pick is one of the calls');
    if (this.#stalls(call)) return this.#takeCall();
    this.#asleep?.wakeFor(call.request);
    return this.#loop.takeCall(call);
  }

  /**
   * Background work that goes stale must fall behind a whole operation, which is a departure at each of that one's calls.
   * To stall makes it a single one. It adds no order, and only brings those within reach.
   */
  #stalls(call: PendingCall): boolean {
    // A watcher's event has no request. It is ready at once, so it is the least likely to be that late.
    if (this.#stalled || !this.#choices.stalls || !call.request) return false;
    const isBackground = call.actor?.kind === 'timer' || call.actor?.kind === 'watcher';
    if (!isBackground || !this.#loop.calls.some(({ actor }) => actor?.kind === 'operation')) return false;
    if (!this.mayDeviate() || this.choose(2) === 0) return false;
    this.#stalled = call;
    this.#choices.stalls(call.request.site);
    return true;
  }

  #pickOvertaker(request: Request): PendingCall | undefined {
    if (!this.#loop.hasCalls || !this.#choices.turn) return undefined;
    // A flush that ends sooner only keeps more.
    const waiting = this.#loop.calls.filter((call) => call.request && !call.request.isDone && !call.request.isSlow);
    const all = [{ request, actor: this.#process.actor }, ...waiting];
    const matters = (other: Request | undefined): boolean =>
      other === request ||
      (other !== undefined && ((other.hasEffect && request.hasEffect) || conflict(other, request)));
    const worthwhile = [...all.keys()].filter((place) => matters(all[place]?.request));
    const awake = worthwhile.filter((place) => !this.#asleep?.has(all[place]?.request));
    const choose = worthwhile.length > 1 && this.mayDeviate() ? this.#choices.turn : undefined;
    return waiting[this.#pickAmong(all, awake, choose) - 1];
  }

  /** Those that are passed over go to sleep: the search tries them first on another path. */
  #pickAmong(
    all: readonly Pick<PendingCall, 'request' | 'actor'>[],
    awake: readonly number[],
    choose: Choices['turn'],
  ): number {
    if (awake.length === 0) this.#choices.nothingNew?.();
    const pick = choose?.(all.length, awake.length > 0 ? awake : [0]) ?? 0;
    for (const { request, actor } of all.filter((_, place) => place < pick && awake.includes(place)))
      this.#asleep?.add(request, actor ?? this.#process.actor);
    return pick;
  }
}
