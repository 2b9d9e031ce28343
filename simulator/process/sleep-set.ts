/**
 * Two calls that commute leave the same state in either order. So once the search has tried one of them first, it need
 * not try it again behind the other: it sleeps until something happens that it does not commute with. These are
 * Godefroid's sleep sets. They still reach every set of finished calls, and so every state that a crash can find.
 */
import type { Actor } from '../../faults/disk/actors.ts';

/** The names and inodes that a request touches. Two that `append` to one directory commute, but not with its readers. */
export interface Touched {
  readonly reads: readonly string[];
  readonly writes: readonly string[];
  readonly appends: readonly string[];
}

/** One request to Node's thread pool. */
export interface Request {
  /** A flush, which in the plain order ends after all else. */
  readonly isSlow: boolean;
  /** Whether it can make an effect, and so bear on a crash. */
  readonly hasEffect: boolean;
  readonly isDone: boolean;
  /** The subject's line, if lines are being recorded. */
  readonly site: string | undefined;
  /** As the disk is now. Nothing if it could be anything. */
  touched(): Touched | undefined;
  /** Does the work, and keeps the result for whoever waits. */
  run(): void;
}

export function conflict(a: Request, b: Request): boolean {
  if (a.isDone || b.isDone) return false;
  const [one, other] = [a.touched(), b.touched()];
  return !one || !other || disturbs(one, other) || disturbs(other, one);
}

function disturbs({ writes, appends }: Touched, other: Touched): boolean {
  const isUsed = (key: string): boolean => [other.reads, other.writes, other.appends].some((it) => it.includes(key));
  return writes.some(isUsed) || appends.some((key) => other.reads.includes(key));
}

export class SleepSet {
  readonly #asleep = new Map<Request, Actor>();

  has(request: Request | undefined): boolean {
    return request !== undefined && this.#asleep.has(request);
  }

  add(request: Request | undefined, actor: Actor): void {
    if (request) this.#asleep.set(request, actor);
  }

  /** Call before a request runs. */
  wakeFor(request: Request | undefined): void {
    for (const sleeper of this.#asleep.keys())
      if (!request || sleeper === request || conflict(request, sleeper)) this.#asleep.delete(sleeper);
  }

  /** Call before the subject's code runs. It may share memory with that of any other operation or timer. */
  wakeAllBut(actor: Actor | undefined): void {
    for (const [sleeper, owner] of this.#asleep) if (owner !== actor) this.#asleep.delete(sleeper);
  }
}

/** Where only one departure is allowed, it should go far. Nothing wakes these, so they run when no other call is left. */
export class DelayedSet extends SleepSet {
  readonly #tell: (site: string | undefined) => void;

  constructor(tell: (site: string | undefined) => void) {
    super();
    this.#tell = tell;
  }

  override add(request: Request | undefined, actor: Actor): void {
    super.add(request, actor);
    this.#tell(request?.site);
  }

  override wakeFor(): void {}

  override wakeAllBut(): void {}
}
