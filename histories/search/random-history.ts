import type { Choose } from '../../faults/choose.ts';
import type { FaultClass } from '../../faults/fault-classes.ts';
import type { IoFault } from '../../faults/io/io-faults.ts';
import type { Settings } from '../input/settings.ts';
import type { Chooser, Ending } from '../run/plan.ts';
import { ALL_KEPT, sampling } from './walk.ts';

/** Draws one history of `depth` crashes. Each has its own mix of fault classes, since one class can mask another. */
export class RandomHistory implements Chooser {
  readonly choose: Choose;
  readonly guess: Choose = ALL_KEPT;
  readonly #random: () => number;
  readonly #mix: ReadonlySet<FaultClass | 'none'>;
  #crashesLeft: number;
  /** The I/O fault comes in the boot with this many crashes left, at about this rate. */
  readonly #struckBoot: number;
  readonly #strikeRate: number;
  #lastOperation = -1;

  constructor({ faults, depth }: Settings, random: () => number) {
    this.#random = random;
    this.choose = sampling(random);
    this.#mix = new Set(faults.map(({ fault }) => fault).filter(() => random() < 0.6));
    const mayCrash = faults.some(({ fault }) => fault === 'power' || fault === 'kill');
    if (!mayCrash) this.#mix = new Set([faults[this.#below(faults.length)]!.fault]);
    this.#crashesLeft = depth;
    this.#struckBoot = mayCrash ? 1 + this.#below(depth) : depth;
    this.#strikeRate = [0.01, 0.04, 0.15][this.#below(3)]!;
  }

  /** The operations are shared out among the boots, so that a history costs little more than one run. */
  length(ids: readonly number[]): number {
    const share = this.#crashesLeft === 1 ? ids.length : this.#below((2 * ids.length) / this.#crashesLeft + 1);
    const length = Math.min(ids.length, share);
    this.#lastOperation = ids[length - 1] ?? -1;
    return length;
  }

  fault(options: readonly IoFault[]): IoFault | undefined {
    if (this.#crashesLeft > this.#struckBoot || this.#random() >= this.#strikeRate) return undefined;
    const inMix = options.filter(({ fault }) => this.#mix.has(fault));
    return inMix[this.#below(inMix.length)];
  }

  ending<E extends Ending>(options: readonly E[]): E | undefined {
    const isLast = --this.#crashesLeft === 0;
    const preferring = (from: readonly E[], test: (option: E) => boolean): readonly E[] =>
      from.some(test) ? from.filter(test) : from;
    let likely = preferring(
      options,
      ({ crash }) => crash === 'power' || crash === 'kill' || (isLast && crash === 'corrupt'),
    );
    likely = preferring(likely, ({ crash }) => this.#mix.has(crash));
    if (this.#random() < 0.8) likely = preferring(likely, ({ operation }) => operation === this.#lastOperation);
    this.#lastOperation = -1;
    return likely[this.#below(likely.length)];
  }

  continues(): boolean {
    return this.#crashesLeft > 0;
  }

  #below(count: number): number {
    return Math.floor(this.#random() * count);
  }
}
