import { drawn, randomStream } from '../../base/random.ts';
import type { Choose } from '../../faults/choose.ts';
import { CRASHES, isCrash, type FaultClass } from '../../faults/fault-classes.ts';
import type { IoFault } from '../../faults/io/io-faults.ts';
import type { Ending } from '../../faults/schedule.ts';
import type { Chooser } from '../execute/chooser.ts';
import type { FaultModel } from '../execute/fault-model.ts';
import type { Workload } from '../execute/workload.ts';
import { ALL_KEPT } from './choice-path.ts';
import type { Partition } from './partition.ts';
import { sampling, type Strategy } from './strategies.ts';

/** Draws whole histories for ever. Each depends only on the seed and its number. */
export class RandomHistories implements Strategy<RandomHistory> {
  readonly #model: FaultModel;
  readonly #workload: Workload;
  readonly #partition: Partition;
  #drawn = 0;

  constructor(model: FaultModel, workload: Workload, partition: Partition) {
    this.#model = model;
    this.#workload = workload;
    this.#partition = partition;
  }

  next(): RandomHistory {
    const number = this.#partition.nth(this.#drawn++);
    const random = randomStream(this.#model.seed, this.#workload.number, 'history', number);
    return new RandomHistory(this.#model, number, random);
  }
}

/** One history of `depth` crashes. Each has its own mix of fault classes, since one class can mask another. */
class RandomHistory implements Chooser {
  readonly number: number;
  readonly choose: Choose;
  readonly guess: Choose = ALL_KEPT;
  readonly #random: () => number;
  readonly #mix: ReadonlySet<FaultClass>;
  #crashesLeft: number;
  /** The I/O fault comes in the boot with this many crashes left, at about this rate. */
  readonly #faultyBoot: number;
  readonly #faultRate: number;
  #lastOperation = -1;

  constructor(model: FaultModel, number: number, random: () => number) {
    const { faults, depth } = model;
    const mayCrash = model.hasAny(CRASHES);
    this.number = number;
    this.#random = random;
    const sample = sampling(random);
    this.choose = (options, topic) => (topic === 'signal' && !this.#mix.has('term') ? 0 : sample(options, topic));
    const some = faults.filter(() => random() < 0.6);
    this.#mix = new Set((mayCrash ? some : [drawn(faults, random)]).map(({ fault }) => fault));
    this.#crashesLeft = depth;
    this.#faultyBoot = mayCrash ? 1 + this.#below(depth) : depth;
    this.#faultRate = drawn([0.01, 0.04, 0.15], random);
  }

  /** The operations are shared out among the boots, so that a history costs little more than one run. */
  length(ids: readonly number[]): number {
    const share = this.#crashesLeft === 1 ? ids.length : this.#below((2 * ids.length) / this.#crashesLeft + 1);
    const length = Math.min(ids.length, share);
    this.#lastOperation = ids[length - 1] ?? -1;
    return length;
  }

  fault(options: readonly IoFault[]): IoFault | undefined {
    if (this.#crashesLeft > this.#faultyBoot || this.#random() >= this.#faultRate) return undefined;
    const inMix = options.filter(({ fault }) => this.#mix.has(fault));
    return inMix[this.#below(inMix.length)];
  }

  ending<E extends Ending>(options: readonly E[]): E | undefined {
    const isLast = --this.#crashesLeft === 0;
    const quits = isLast && this.#random() < 0.1;
    const clean = quits ? options.filter(({ crash }) => crash === 'none') : [];
    let likely = preferring(
      clean.length > 0 ? clean : options,
      ({ crash }) => isCrash(crash) || crash === 'term' || (isLast && crash === 'corrupt'),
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

/** Those that pass the test, if any do. */
function preferring<T>(options: readonly T[], test: (option: T) => boolean): readonly T[] {
  return options.some(test) ? options.filter(test) : options;
}
