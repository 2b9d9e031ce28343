import { mildest, type Choose } from '../../faults/choose.ts';
import type { IoFault } from '../../faults/io/io-faults.ts';

/** A place in a boot that stays put when other operations are taken away. */
export interface Moment {
  /** The id of the operation that began last, or -1 before the first. */
  readonly operation: number;
  /** How many events, or for a fault how many fallible calls, have passed since. */
  readonly offset: number;
}

/** How a boot ends. With `none` it closes cleanly; with `corrupt` it stops between operations and a byte changes. */
export interface Ending extends Moment {
  readonly crash: 'power' | 'kill' | 'corrupt' | 'none';
}

/** Makes every decision of one history. Search, sampling, replay and shrinking differ only in their chooser. */
export interface Chooser {
  /** What survives a crash, and which call completes next. */
  readonly choose: Choose;
  /** Like `choose`, but a guess that commits to nothing. */
  readonly guess: Choose;
  /** How many of these operations a boot applies. */
  length(ids: readonly number[]): number;
  fault(options: readonly IoFault[], at: Moment): IoFault | undefined;
  ending<E extends Ending>(options: readonly E[]): E | undefined;
  /** Whether the next boot runs operations and crashes again, or is the last recovery. */
  continues(): boolean;
}

/** The decisions of one boot. What is left out is the mildest. */
export interface BootPlan {
  readonly survivors?: readonly number[] | undefined;
  readonly order?: readonly number[] | undefined;
  readonly space?: readonly number[] | undefined;
  /** The id of the last operation to apply, or -1 for none. */
  readonly until?: number | undefined;
  readonly fault?: (IoFault & Moment) | undefined;
  readonly ending?: (Ending & { readonly continues: boolean }) | undefined;
}

export const CHOICE_LISTS = ['survivors', 'order', 'space'] as const;

/** One history, written down. */
export type Plan = readonly BootPlan[];

export const NO_FAULT: Chooser = {
  choose: mildest,
  guess: mildest,
  length: (ids) => ids.length,
  fault: () => undefined,
  ending: () => undefined,
  continues: () => false,
};

export class PlanChooser implements Chooser {
  readonly guess: Choose = mildest;
  readonly #plan: Plan;
  #boot = 0;
  #used = { survivors: 0, order: 0, space: 0 };

  constructor(plan: Plan) {
    this.#plan = plan;
  }

  readonly choose: Choose = (options, topic) => {
    const list = topic === 'order' || topic === 'space' ? topic : 'survivors';
    return Math.min(this.#plan[this.#boot]?.[list]?.[this.#used[list]++] ?? 0, options - 1);
  };

  length(ids: readonly number[]): number {
    const until = this.#plan[this.#boot]?.until;
    if (until === undefined) return ids.length;
    return ids.includes(until) ? ids.indexOf(until) + 1 : ids.findLastIndex((id) => id < until) + 1;
  }

  fault(options: readonly IoFault[], at: Moment): IoFault | undefined {
    const wanted = this.#plan[this.#boot]?.fault;
    if (wanted?.operation !== at.operation || wanted.offset !== at.offset) return undefined;
    const alike = options.filter(
      ({ fault, lasts, reverts }) => fault === wanted.fault && lasts === wanted.lasts && reverts === wanted.reverts,
    );
    return alike.find(({ written }) => written === wanted.written) ?? alike.at(-1);
  }

  /** The planned ending or, if the calls have shifted, the nearest one in the same operation. */
  ending<E extends Ending>(options: readonly E[]): E | undefined {
    const wanted = this.#plan[this.#boot++]?.ending;
    this.#used = { survivors: 0, order: 0, space: 0 };
    if (!wanted) return undefined;
    const alike = options.filter(
      ({ crash, operation }) => crash === wanted.crash && (crash === 'none' || operation === wanted.operation),
    );
    const distance = ({ offset }: Ending): number => Math.abs(offset - wanted.offset);
    return alike.sort((a, b) => distance(a) - distance(b))[0];
  }

  continues(): boolean {
    return this.#plan[this.#boot - 1]?.ending?.continues ?? false;
  }
}

/** A chooser that also lists its choices. */
export function noting(choose: Choose, choices: number[]): Choose {
  return (options, topic) => {
    const choice = choose(options, topic);
    choices.push(choice);
    return choice;
  };
}

export function withoutTrailingZeros(choices: readonly number[]): number[] | undefined {
  const length = choices.findLastIndex((choice) => choice !== 0) + 1;
  return length === 0 ? undefined : choices.slice(0, length);
}
