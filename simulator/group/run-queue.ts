/**
 * Who may run next, on one virtual clock. In the plain order a process finishes its step, and closes after its last.
 * Then comes the earliest step that is left: each `open`, and the operations by their number.
 *
 * A process that could run may be kept waiting for under a second in each step. So a short sleep of another process can
 * end meanwhile, and a long one cannot.
 */
import { present } from '../../base/invariant.ts';
import { CLOCK, STALLS } from '../../faults/footprints.ts';

const LONGEST_STALL = 1000;
/** After how many repeats of a call, with nothing changed, a process is taken to wait: if it sleeps between them, or not. */
const REPEATS = { sleeping: 2, spinning: 8 };
export const FEWEST_REPEATS: number = REPEATS.sleeping;
/** After this many repeats each takes a second, so that a long wait is soon over. */
const REPEATS_AT_FULL_SPEED = { sleeping: 1000, spinning: 5000 };
/** The milliseconds that one try takes, for a process that polls and never sleeps. */
const SPIN = 4;
const HANG = { wakes: 500, milliseconds: 600_000 };

/** The ranks that come before those of the operations. */
export const CLOSING = -2;
const OPENING = -1;

/** A process that has not ended, between two turns. */
export class Runner {
  readonly process: number;
  /** The place of its step in the plain order. */
  rank: number = OPENING;
  isInStep = false;
  /** When it can run. */
  due = 0;
  /** Whether it only repeats its calls until something changes. */
  isPolling = false;
  /** Whether it was woken while another could have run. */
  wasWokenEarly = false;
  stalled = 0;
  #began = 0;
  #wakes = 0;
  #hasSlept = false;
  readonly #repeats = new Map<string, number>();
  /** What it has read since the last change that concerned it. */
  readonly #watched = new Set<string>();
  #label = '';

  constructor(process: number) {
    this.process = process;
  }

  /** Whether its next turn goes with its last. */
  get goesOn(): boolean {
    return this.isInStep || this.rank === CLOSING;
  }

  beginStep(now: number): void {
    this.isInStep = true;
    this.stalled = 0;
    this.#began = now;
    this.#wakes = 0;
    this.getOn();
  }

  /** Another process has written these keys. */
  noteChange(keys: readonly string[]): void {
    if (keys.some((key) => this.#watched.has(key))) this.getOn();
  }

  /** Whatever it repeated so far, it was not polling in vain. */
  getOn(): void {
    this.#repeats.clear();
    this.#watched.clear();
    this.#hasSlept = false;
    this.isPolling = false;
    this.wasWokenEarly = false;
  }

  /** `label` tells its last turn and its next call. A loop with no sleep in it takes time too. */
  pause(label: string, reads: readonly string[], now: number, due: number | undefined): void {
    for (const key of reads) if (key !== CLOCK && key !== STALLS) this.#watched.add(key);
    this.#label = label;
    const repeats = this.#repeats.get(label) ?? 0;
    this.#repeats.set(label, repeats + 1);
    this.#hasSlept ||= due !== undefined;
    const manner = this.#hasSlept ? 'sleeping' : 'spinning';
    this.isPolling = repeats >= REPEATS[manner];
    const least = repeats >= REPEATS_AT_FULL_SPEED[manner] ? 1000 : this.isPolling && !this.#hasSlept ? SPIN : 0;
    this.due = Math.max(due ?? now, now + least);
    if (this.due > now) this.#wakes++;
  }

  /** Tells where it is, which for a process that polls is always the same. */
  get rut(): string {
    return `${this.process} ${this.#label}`;
  }

  hangs(now: number): boolean {
    return this.due > now && this.#wakes > HANG.wakes && now - this.#began > HANG.milliseconds;
  }
}

export class RunQueue {
  now = 0;
  readonly runners: Set<Runner> = new Set();
  /** Whether some process polled on, with no other getting a turn between its tries. */
  hasSkippedPolls = false;
  #current: Runner | undefined;

  /** The plain one first. Empty if all that are left wait for a change. */
  candidates(): Runner[] {
    const current = this.#current;
    const all = [...this.runners].filter((runner) => runner.due < Infinity && this.#mayRun(runner));
    const goesOn = (runner: Runner): number => Number(runner === current && runner.goesOn);
    all.sort((a, b) => this.#startOf(a) - this.#startOf(b) || goesOn(b) - goesOn(a) || a.rank - b.rank);
    // The tries of a process that polls differ only in number, and each would multiply the orders.
    const polling = current?.isPolling && current.wasWokenEarly && all.includes(current) ? current : all[0];
    if (!polling?.isPolling || all.length === 1) return all;
    this.hasSkippedPolls = true;
    return [polling];
  }

  /** Tells where each process polls, if all do. Only the time can then bring a change. */
  get standstill(): string | undefined {
    for (const { isPolling } of this.runners) if (!isPolling) return undefined;
    return Array.from(this.runners, ({ rut }) => rut).join('\n');
  }

  run(runner: Runner, isPlain: boolean): void {
    if (!isPlain) runner.wasWokenEarly = runner.due > this.now;
    this.#current = runner;
    this.advanceTo(runner.due);
  }

  advanceTo(time: number): void {
    if (time <= this.now) return;
    for (const other of this.runners) if (other !== this.#current) other.stalled += this.#stallUntil(other, time);
    this.now = time;
  }

  get current(): Runner {
    return present(this.#current, 'a process has run');
  }

  #startOf({ due }: Runner): number {
    return Math.max(this.now, due);
  }

  #stallUntil(runner: Runner, time: number): number {
    return Math.max(0, time - this.#startOf(runner));
  }

  #mayRun(runner: Runner): boolean {
    for (const other of this.runners) {
      const stall = this.#stallUntil(other, runner.due);
      if (other !== runner && stall > 0 && other.stalled + stall >= LONGEST_STALL) return false;
      // Each operation takes a little time, and that adds up too.
      const isOverdue = other.isInStep && other.due <= this.now && other.stalled >= LONGEST_STALL;
      if (isOverdue && !runner.goesOn) return false;
    }
    return true;
  }
}
