/**
 * The last recovery runs in the plain order, with no fault, and is mostly recalled from the cache. Other histories run it
 * again as a traced boot, on the state that it decided, where it meets an I/O error or a race. This says when that can matter.
 */
import type { CrashView } from '../../faults/crash/crash-view.ts';
import { IO_ERRORS, isCrash } from '../../faults/fault-classes.ts';
import type { Awaitable } from '../../faults/machine.ts';
import type { Contract } from '../../model/contract.ts';
import { isStepFailure } from '../../model/observation.ts';
import type { State } from '../../model/state.ts';
import { NO_FAULT, NotedChoices, type Chooser } from './chooser.ts';
import { CrashState, type Recoveries } from './crash-state.ts';
import { mayGoUnread } from './follow-up.ts';
import type { CacheLeaf } from './recovery-cache.ts';
import type { RunningBoot } from './running-boot.ts';
import { injectedBefore, isAtRest, type Crash } from './trace.ts';
import type { Verdict } from './verdict.ts';

/** A crash state as far as a recovery with no fault has decided it, the choices that did that, and what it showed. */
export interface DecidedState {
  readonly view: CrashView;
  readonly noted: NotedChoices;
  readonly state: State;
  /** What the boot that runs again on it meets: an I/O error, or another order of its own work. */
  readonly meets: 'error' | 'race';
}

export class LastBoot {
  readonly #recoveries: Recoveries;
  readonly #contract: Contract;
  readonly #plainVerdictOn: (crash: Crash) => Awaitable<Verdict>;

  constructor(recoveries: Recoveries, contract: Contract, plainVerdictOn: (crash: Crash) => Awaitable<Verdict>) {
    this.#recoveries = recoveries;
    this.#contract = contract;
    this.#plainVerdictOn = plainVerdictOn;
  }

  mayRunAgain(crash: Crash): boolean {
    const { machine, model } = this.#recoveries;
    if (crash.trace.number > model.depth || crash.trace.stuck || injectedBefore(crash)) return false;
    if (!machine.traits.injectsInEveryBoot || model.focus.crashes) return false;
    return this.#mayMeetError(crash) || this.#mayRace(crash);
  }

  /** The chooser says what the boot meets. Nothing if that cannot matter. */
  decide(crash: Crash, chooser: Chooser): Awaitable<DecidedState | undefined> {
    const noted = new NotedChoices(chooser.choose);
    if (this.#mayRace(crash) && noted.choose(2, 'turn') === 1) return this.#stateForRace(crash, chooser, noted);
    return this.#mayMeetError(crash) ? this.#stateForError(crash, chooser) : undefined;
  }

  #mayMeetError(crash: Crash): boolean {
    const { model } = this.#recoveries;
    if (isCrash(crash.cut.crash)) return model.hasAny(IO_ERRORS);
    return this.#isJudgedAtRest(crash) && (model.failsReads || model.failsAfterExit);
  }

  /** A recovery that only reads meets errors just where the process ended between two operations. */
  #isJudgedAtRest({ trace, cut }: Crash): boolean {
    return (cut.crash === 'kill' || cut.crash === 'none') && isAtRest(trace, cut.marks) && this.#contract.judges;
  }

  #stateForError(crash: Crash, chooser: Chooser): Awaitable<DecidedState | undefined> {
    return CrashState.recover(this.#recoveries, crash, chooser, ({ view, noted }, { changes, hasWorkLeft, result }) => {
      const hasCallsToFail = hasWorkLeft || this.#recoveries.model.failsReads;
      const matters = changes !== 'none' || (hasCallsToFail && this.#isJudgedAtRest(crash));
      return matters && !isStepFailure(result) ? { view, noted, state: result, meets: 'error' } : undefined;
    });
  }

  /** A race needs nothing lost, so a kill stands for a power cut. With two crashes, the boot between them has every order. */
  #mayRace({ trace, cut }: Crash): boolean {
    const { model } = this.#recoveries;
    if (trace.after || !this.#contract.judges || model.focus.isPlainOrder || cut.crash === 'corrupt') return false;
    return cut.crash !== 'power' || !model.hasAnyUnaimed(['kill']);
  }

  /** What fails in the plain order has been told as that. */
  async #stateForRace(crash: Crash, chooser: Chooser, noted: NotedChoices): Promise<DecidedState | undefined> {
    const { view, leaf } = await this.#recoveryFrom(crash);
    const matters = chooser.isWrittenDown || (leaf.mayRace && !(await this.#isLikeKillBefore(crash, leaf)));
    if (!matters || isStepFailure(leaf.result)) return undefined;
    if ((await this.#plainVerdictOn(crash)).type !== 'passed') return undefined;
    return { view, noted, state: leaf.result, meets: 'race' };
  }

  /** Whether recovery sees the same after a kill one event sooner, and owes no less. */
  async #isLikeKillBefore({ trace, cut }: Crash, leaf: CacheLeaf): Promise<boolean> {
    if (cut.crash !== 'kill' || !this.#recoveries.model.hasAnyUnaimed(['kill'])) return false;
    const mark = trace.marks[cut.marks - 1];
    if (mark?.at === cut.effects) return mark.type === 'began';
    if (cut.effects === trace.start) return false;
    return (await this.#recoveryFrom({ trace, cut: { ...cut, effects: cut.effects - 1 } })).leaf === leaf;
  }

  #recoveryFrom(crash: Crash): Awaitable<Pick<CrashState, 'view'> & { readonly leaf: CacheLeaf }> {
    return CrashState.recover(this.#recoveries, crash, NO_FAULT, ({ view }, leaf) => ({ view, leaf }));
  }
}

/** `read` may wait for work that `open` left, while an operation does not. So a race can also go on without it. */
export function unreadState(
  { meets, state }: DecidedState,
  after: Crash,
  boot: RunningBoot,
  noted: NotedChoices,
): State | undefined {
  const maySkip = meets === 'race' && mayGoUnread(after) && boot.hasWorkLeft;
  return maySkip && noted.choose(2, 'turn') === 1 ? state : undefined;
}
