import { CannotCheck } from '../../base/cannot-check.ts';
import { present } from '../../base/invariant.ts';
import type { Awaitable, BootSettings, Machine } from '../../faults/machine.ts';
import { callingBoot, liveBoot } from '../process/context.ts';
import { real } from '../process/real.ts';
import type { VirtualProcess } from '../process/virtual-process.ts';
import { beat, isWatchingForSpins, listen, watchForSpins, type SpinListener } from './heartbeat.ts';
import { SpinLimits, type Circumstance } from './limits.ts';
import { WatchedBoot, type Spun, type StepRunner } from './watched-boot.ts';

const NEVER = new Promise<never>(() => {});

export type Watched = (machine: Machine) => Machine;

/**
 * Runs `work`, in which a step of a watched machine that keeps the event loop waiting ends as hung.
 *
 * To stop a spin is to throw the stack away, with whatever of the checker's is on it. So the first spin abandons
 * `work`. It then runs again, a little slower, with each step in a turn of the event loop of its own.
 */
export async function stoppingSpins<Result>(
  timeout: number | undefined,
  work: (watched: Watched) => Promise<Result>,
): Promise<Result> {
  if (timeout !== undefined) watchForSpins();
  if (!isWatchingForSpins()) return work((machine) => machine);
  const limits = new SpinLimits(timeout);
  for (let isCareful = false; ; isCareful = true) {
    const attempt = new WatchedRun(limits, isCareful);
    const stopListening = listen(attempt);
    try {
      // The work may reach its end beside a chain of microtasks that a step left behind.
      const working = work(attempt.watched)
        .finally(nextTurn)
        .then((result) => ({ result }));
      const outcome = await Promise.race([working, attempt.abandoned]);
      if (outcome) return outcome.result;
    } finally {
      stopListening();
    }
  }
}

function nextTurn(): Promise<void> {
  return new Promise((resolve) => real.setImmediate(resolve));
}

/** One run of the work. */
class WatchedRun implements SpinListener, StepRunner {
  /** Resolves if the work must start again, and rejects if that would not help. */
  readonly abandoned: Promise<undefined>;
  isInStep = false;
  readonly #limits: SpinLimits;
  readonly #isCareful: boolean;
  #abandon: ((error: CannotCheck | undefined) => void) | undefined;
  #isAbandoned = false;
  #mayRestart = false;
  #machine: Machine | undefined;
  #isAfterFault: BootSettings['isAfterFault'];
  #endStep: ((spun: Spun) => void) | undefined;
  /** Set from the cut until the event loop turns again. */
  #spun: Spun | undefined;
  /** Nothing if the code that passed its limit was no part of a boot. */
  #suspected: Circumstance | undefined;
  #hasToldSite = false;

  constructor(limits: SpinLimits, isCareful: boolean) {
    this.#limits = limits;
    this.#isCareful = isCareful;
    this.abandoned = new Promise((resolve, reject) => {
      this.#abandon = (error) => (error ? reject(error) : resolve(undefined));
    });
  }

  get limit(): number {
    return this.#limits.of(this.#circumstance);
  }

  get leastLimit(): number {
    return this.#limits.least;
  }

  readonly watched: Watched = (machine) => {
    this.#machine = machine;
    return {
      ...machine,
      boot: (settings) => {
        if (this.#isAbandoned) throw new Error('This run of the check was abandoned.');
        this.#isAfterFault = settings.isAfterFault;
        return new WatchedBoot(machine.boot(settings), this);
      },
    };
  };

  run<Result>(step: () => Awaitable<Result>, ifSpun: (spun: Spun) => Result): Awaitable<Result> {
    if (this.#isAbandoned) return NEVER;
    if (this.#isCareful) return this.#runApart(step, ifSpun);
    this.#enter(true);
    let result: Awaitable<Result> | undefined;
    try {
      result = step();
      return result instanceof Promise ? result.then(this.#pass, this.#fail) : result;
    } finally {
      if (!(result instanceof Promise)) this.#enter(false);
    }
  }

  suspecting(): void {
    this.#suspected = this.isInStep || callingBoot() ? this.#circumstance : undefined;
  }

  cutting(site: string | undefined): void {
    this.#spun = { status: 'hung', spin: { site } };
    if (!this.#hasToldSite) {
      this.#hasToldSite = site !== undefined;
      this.#machine?.caveats.add('spin', `The subject was stopped in a spin${site ? `, at ${site}` : ''}.`, site);
    }
    if (this.#suspected) this.#limits.lower(this.#suspected);
    this.#isAbandoned = !(this.#isCareful && this.isInStep);
    // A step that has returned may have left microtasks behind. The careful run blames that step for them.
    this.#mayRestart = this.#suspected !== undefined && this.#machine !== undefined && !this.#isCareful;
    (liveBoot() as VirtualProcess | undefined)?.end(this.#spun);
  }

  resumed(): void {
    const spun = present(this.#spun, 'only a run that was cut resumes');
    this.#spun = undefined;
    if (!this.#isAbandoned) return present(this.#endStep, 'a careful run was in a step')(spun);
    (liveBoot() as VirtualProcess | undefined)?.stop();
    void this.#machine?.dispose();
    this.#abandon?.(this.#mayRestart ? undefined : spinsOutsideSteps(spun.spin?.site));
  }

  get #circumstance(): Circumstance {
    return this.#isAfterFault?.() && (this.isInStep || callingBoot()) ? 'afterFault' : 'faultFree';
  }

  #runApart<Result>(step: () => Awaitable<Result>, ifSpun: (spun: Spun) => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      let isOver = false;
      const finish = (settle: () => void): void => {
        if (isOver || this.#spun) return;
        isOver = true;
        this.#enter(false);
        settle();
      };
      this.#endStep = (spun) => finish(() => resolve(ifSpun(spun)));
      real.setImmediate(() => {
        this.#enter(true);
        // The step is over only when the microtasks that it queued are.
        new Promise<Result>((done) => done(step())).then(
          (result) => real.setImmediate(finish, () => resolve(result)),
          (error: unknown) => real.setImmediate(finish, () => reject(error)),
        );
      });
    });
  }

  #enter(isInStep: boolean): void {
    this.isInStep = isInStep;
    beat();
  }

  readonly #pass = <Result>(result: Result): Result | Promise<never> => {
    this.#enter(false);
    return this.#isAbandoned ? NEVER : result;
  };

  readonly #fail = (error: unknown): Promise<never> => this.#pass(undefined) ?? Promise.reject(error);
}

function spinsOutsideSteps(site: string | undefined): CannotCheck {
  return new CannotCheck(
    `The scenario spins${site ? ` at ${site}` : ''}, outside its steps: as it loads, or in its model, operations or promise.`,
    'Make that code end. If it is only slow, raise `timeout`.',
  );
}
