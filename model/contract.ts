/**
 * What a recovery may show. The user's `promise` becomes a contract once, and the engine asks the contract what it needs
 * to know, never which kind it is.
 */
import { CannotCheck } from '../base/cannot-check.ts';
import type { Observation } from './observation.ts';
import type { Promised } from './scenario.ts';

export type Predicate = (state: unknown, allowed: unknown[]) => boolean | Promise<boolean>;

export type Collect = (acknowledged: number, observation: Observation) => void;

export interface Contract {
  readonly name: 'durable' | 'atomic' | 'custom';
  /** Whether any earlier whole state is right too. */
  readonly acceptsEarlier: boolean;
  /** The scenario's own judgement of a state. */
  readonly predicate: Predicate | undefined;
  /** Whether anything can be wrong. If not, no expected state is needed to look at a recovery. */
  readonly judges: boolean;
  /** Whether a state is right exactly if it is an expected one, which also tells what the next operation will give. */
  readonly comparesStates: boolean;
  /** Whether the moment before an acknowledgement can matter, although the moment after it promises more. */
  readonly seesOperationsInFlight: boolean;
  /** Gets what each last recovery showed. */
  readonly collect: Collect | undefined;
}

export function contractOf(promise: Promised): Contract {
  const predicate = typeof promise === 'function' ? promise : undefined;
  return {
    name: typeof promise === 'function' ? 'custom' : promise,
    acceptsEarlier: promise === 'atomic',
    predicate,
    judges: true,
    comparesStates: !predicate,
    seesOperationsInFlight: predicate !== undefined && predicate.length > 1,
    collect: undefined,
  };
}

/** The contract of `outcomes`: everything is right, and is handed to `collect`. */
export function collecting(contract: Contract, collect: Collect): Contract {
  return { ...contract, judges: false, comparesStates: false, seesOperationsInFlight: true, collect };
}

/** A predicate that throws, as an assertion does, rejects the state. A promise only if it gives one, or a thenable. */
export function holds(predicate: Predicate, state: unknown, allowed: unknown[]): boolean | Promise<boolean> {
  let answer: unknown;
  try {
    answer = predicate(state, allowed);
  } catch {
    return false;
  }
  if (typeof (answer as PromiseLike<unknown> | undefined)?.then !== 'function') return isYes(answer);
  return Promise.resolve(answer).then(isYes, () => false);
}

/** An empty list is truthy. But it can mean "no match" as well as "no complaints", so it is no answer. */
function isYes(answer: unknown): boolean {
  if (!Array.isArray(answer) || answer.length > 0) return Boolean(answer);
  throw new CannotCheck(
    'The promise returned an empty list, which could mean yes or no.',
    'Have it return true or false: use `some` in place of `filter`, or compare the length.',
  );
}
