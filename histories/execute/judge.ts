/**
 * The one place that says whether what a boot showed is right. Every reopen, in the middle of a history or at its end,
 * and every follow-up gets its oracle here and is held against it here.
 */
import type { Awaitable } from '../../faults/machine.ts';
import type { Contract } from '../../model/contract.ts';
import type { Expectations } from '../../model/expectations.ts';
import { allowedSequences, type Linearizations } from '../../model/linearizations.ts';
import { isStepFailure, type Observation } from '../../model/observation.ts';
import { Oracle, type Terms } from '../../model/oracle.ts';
import type { FindingKind } from '../../model/scenario.ts';
import type { Sequence } from '../../model/sequence.ts';
import { faultsOf, hasDeviceLied, owedAt, type Crash, type Mark } from './trace.ts';
import { withoutUnsaved, type ProcessOf } from './unsaved.ts';
import { Judgement } from '../../model/judgement.ts';

/** What the caller does after a recovery. */
export interface CallerHabits {
  /** Whether it retries what was in flight. */
  readonly retries: boolean;
  /** Whether it goes on with the workload, and meets another crash. */
  readonly goesOn: boolean;
  /** Whether it applies one more operation, to see that the system still works. */
  readonly followsUp: boolean;
  /** Whether its operations are processes of their own. Only a fault may then take one back, but it may take any. */
  readonly standAlone: boolean;
  readonly processOf: ProcessOf;
}

export class Judge {
  readonly contract: Contract;
  readonly expectations: Expectations;
  readonly #caller: CallerHabits;
  /** By what was owed at a crash, and then by all else of the crash that an oracle depends on. */
  readonly #oracles = new WeakMap<Linearizations, Map<number, Oracle>>();

  constructor(contract: Contract, expectations: Expectations, caller: CallerHabits) {
    this.contract = contract;
    this.expectations = expectations;
    this.#caller = caller;
  }

  /** Whether a crash just before an acknowledgement can fail where one just after it passes. */
  get seesOperationsInFlight(): boolean {
    return this.#caller.retries || this.contract.seesOperationsInFlight;
  }

  /** Whether there can be anything to apply after a good recovery: a retry, or the operation that the state lacks. */
  get knowsNextOperation(): boolean {
    return this.#caller.followsUp && (this.#caller.retries || this.contract.comparesStates);
  }

  /** What a recovery from this crash may show. It takes the machine if a state must be learned. */
  oracleAt(crash: Crash): Awaitable<Oracle> {
    const harm = Number(hasDeviceLied(crash)) + Number(crash.cut.crash === 'corrupt');
    const key =
      ((harm * 2 + Number(mayRevoke(crash))) * 2 + Number(this.#isFinal(crash))) * 2 + Number(crash.trace.isPlain);
    return this.#oracles.get(owedAt(crash))?.get(key) ?? this.#newOracle(crash, key);
  }

  /** What may show once one of these sequences is complete, after this crash and a clean reopen. */
  oracleFor(crash: Crash, sequences: readonly Sequence[]): Promise<Oracle> {
    return Oracle.of(this.expectations, this.contract, { sequences, ...termsAfter(crash) });
  }

  /** A refusal to open is right only after the device lied. A hang never is. */
  accepts(crash: Crash, oracle: Oracle, observation: Observation): Awaitable<boolean> {
    if (!this.contract.judges) return true;
    if (isStepFailure(observation)) return hasDeviceLied(crash) && !observation.hung;
    return oracle.accepts(observation);
  }

  /** What is wrong with an observation that is not accepted. It may take the machine. */
  async kindOf(oracle: Oracle, observation: Observation): Promise<FindingKind> {
    if (isStepFailure(observation)) return 'unrecoverable';
    return (observation.value instanceof Judgement && observation.value.kind()) || oracle.kindOf(observation);
  }

  /** Whether an operation in flight would be refused with no crash too, so that its failure is no fault of recovery's. */
  async expectsRefusal({ possible, inFlight, boot }: Linearizations): Promise<boolean> {
    const { expectations } = this;
    for (const operation of inFlight) {
      for (const sequence of possible) {
        if (sequence.has(operation)) continue;
        if (!(await expectations.after(expectations.extend(sequence, operation, boot)))) return true;
      }
    }
    return false;
  }

  /** What the caller retries after a recovery that showed this sequence. */
  retriesAfter(crash: Crash, oracle: Oracle, shown: Sequence): readonly number[] {
    // After an earlier state, the operation in flight may rest on ones that are gone.
    const { indeterminate, revocable } = owedAt(crash);
    return this.#caller.retries && oracle.sequences.includes(shown) && !revocable.includes(shown) ? indeterminate : [];
  }

  #isFinal(crash: Crash): boolean {
    return this.#caller.standAlone && faultsOf(crash).includes('none');
  }

  /** Each of these with any of its operations left out. */
  #subsetsOf(sequences: readonly Sequence[]): Sequence[] {
    const { expectations } = this;
    const longer = (subsets: Sequence[], { operation, boot }: Sequence): Sequence[] =>
      subsets.flatMap((subset) => [subset, expectations.extend(subset, operation, boot)]);
    return [...new Set(sequences.flatMap((sequence) => sequence.steps().reduce(longer, [expectations.empty])))];
  }

  #withRevoked(crash: Crash, allowed: readonly Sequence[]): Sequence[] {
    const own = crash.trace.interleaving && withoutUnsaved(allowed, crash, this.#caller.processOf, this.expectations);
    return [...new Set([...(own ?? allowed), ...owedAt(crash).revocable])];
  }

  async #newOracle(crash: Crash, key: number): Promise<Oracle> {
    const owed = owedAt(crash);
    const terms = termsAfter(crash);
    const allowed = await allowedSequences(owed, this.expectations);
    const oracle = await Oracle.of(this.expectations, this.contract, {
      sequences: mayRevoke(crash) ? this.#withRevoked(crash, allowed) : allowed,
      ...terms,
      merged: terms.deviceLied ? [...owed.merged, ...owed.ruledOut] : owed.merged,
      goesOn: this.#caller.goesOn || this.#caller.retries,
      ...(this.#caller.standAlone && { isFinal: this.#isFinal(crash), merged: this.#subsetsOf(owed.possible) }),
    });
    this.#oracles.set(owed, (this.#oracles.get(owed) ?? new Map<number, Oracle>()).set(key, oracle));
    return oracle;
  }
}

function mayRevoke(crash: Crash): boolean {
  const { trace, cut } = crash;
  if (cut.crash === 'none' && trace.exitedCleanly) return false;
  const isRevocable = (mark: Mark): boolean => mark.type === 'acknowledged' && mark.isRevocable === true;
  return owedAt(crash).revocable.length > 0 || (trace.interleaving !== undefined && trace.marks.some(isRevocable));
}

function termsAfter(crash: Crash): Omit<Terms, 'sequences'> {
  return {
    deviceLied: hasDeviceLied(crash),
    corrupt: crash.cut.crash === 'corrupt',
    settled: crash.trace.isPlain ? owedAt(crash).possible : undefined,
  };
}
