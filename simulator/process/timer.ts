import { AsyncResource } from 'node:async_hooks';
import type { Actor } from '../../faults/disk/actors.ts';
import type { TimerOrigin } from './timer-origin.ts';
import { present } from '../../base/invariant.ts';

/** A callback for the loop. It keeps the async context in which it was made, as Node's own callbacks do. */
export class LoopTask extends AsyncResource {
  callback: (() => void) | undefined;
  /** Whose work it is. */
  actor: Actor | undefined;

  constructor(callback: (() => void) | undefined, actor?: Actor) {
    super('powercut', { requireManualDestroy: true });
    this.callback = callback;
    this.actor = actor;
  }
}

/** What `setImmediate` returns inside a boot. */
export class Immediate extends LoopTask {
  #referenced = true;

  ref(): this {
    this.#referenced = true;
    return this;
  }

  unref(): this {
    this.#referenced = false;
    return this;
  }

  hasRef(): boolean {
    return this.#referenced;
  }

  close(): this {
    this.callback = undefined;
    return this;
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

/** What a timer needs of its loop. */
interface TimerOwner {
  readonly timers: TimerQueue;
  schedule(timer: Timeout): void;
}

/** What `setTimeout` and `setInterval` return inside a boot. */
export class Timeout extends Immediate {
  readonly #loop: TimerOwner;
  readonly delay: number;
  readonly repeats: boolean;
  due = 0;
  readonly #origin: TimerOrigin | undefined;

  constructor(loop: TimerOwner, callback: () => void, delay: number, repeats: boolean, origin?: TimerOrigin) {
    super(callback);
    this.#origin = origin;
    this.#loop = loop;
    this.delay = delay;
    this.repeats = repeats;
  }

  /** The same for all timers that one piece of code sets. */
  get place(): string {
    return this.#origin?.place ?? String(this.delay);
  }

  /** The same for each firing of an interval, and for a timer that sets itself again. */
  get series(): string {
    return this.repeats ? `${this.place} ${this.delay}` : this.place;
  }

  get line(): string {
    return this.#origin?.line ?? '';
  }

  get isNodes(): boolean {
    return this.#origin?.isNodes ?? false;
  }

  get site(): string | undefined {
    return this.#origin?.site;
  }

  refresh(): this {
    this.#loop.timers.remove(this);
    if (this.callback) this.#loop.schedule(this);
    return this;
  }

  override close(): this {
    this.#loop.timers.remove(this);
    return super.close();
  }

  [Symbol.toPrimitive](): number {
    return this.#loop.timers.idOf(this);
  }
}

/** Far above the ids of Node's own timers, which `clearTimeout` must still tell apart. */
const FIRST_ID = 2 ** 30;
const NONE: readonly Timeout[] = [];

/** Timers by due time, and by age among equals. */
export class TimerQueue {
  wereUsed = false;
  /** Intervals that Node would still wait for, and that no longer fire. */
  dropped: readonly Timeout[] = NONE;
  private waiting: Timeout[] = [];
  private numbered: Timeout[] | undefined;

  get first(): Timeout | undefined {
    return this.waiting[0];
  }

  get all(): readonly Timeout[] {
    return this.waiting;
  }

  /** Whether Node would wait for one of them. */
  get keepsAlive(): boolean {
    return this.dropped.length > 0 || this.waiting.some((timer) => timer.hasRef());
  }

  /** The subject's first timer, if it is due before this time. */
  firstWithin(time: number): Timeout | undefined {
    const found = this.waiting.find((timer) => timer.due >= time || !timer.isNodes);
    return found && found.due < time ? found : undefined;
  }

  postpone(timer: Timeout, due: number): void {
    this.remove(timer);
    timer.due = due;
    this.add(timer);
  }

  add(timer: Timeout): void {
    this.wereUsed = true;
    this.waiting.splice(this.after(timer.due), 0, timer);
  }

  remove(timer: Timeout): void {
    if (timer === this.first) {
      this.waiting.shift();
      return;
    }
    for (let at = this.after(timer.due) - 1; this.waiting[at]?.due === timer.due; at--) {
      if (this.waiting[at] !== timer) continue;
      this.waiting.splice(at, 1);
      return;
    }
  }

  dropIntervals(): void {
    this.dropped = [...this.dropped, ...this.waiting.filter((timer) => timer.repeats && timer.hasRef())];
    this.waiting = this.waiting.filter((timer) => !timer.repeats);
  }

  idOf(timer: Timeout): number {
    const known = (this.numbered ??= []).lastIndexOf(timer);
    return FIRST_ID + (known < 0 ? this.numbered.push(timer) - 1 : known);
  }

  byId(id: number): Timeout | undefined {
    return this.numbered?.[id - FIRST_ID];
  }

  private after(due: number): number {
    let low = 0;
    for (let high = this.waiting.length; low < high;) {
      const middle = (low + high) >> 1;
      if (present(this.waiting[middle], 'the middle lies within the queue').due <= due) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
