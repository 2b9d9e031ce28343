import type { Scenario } from '../../index.ts';
import { flushDirectory, load, replace, seal, type Environment, type Twins } from './files.ts';

const ACCOUNTS = ['checking', 'savings'];

interface Slot {
  readonly generation: number;
  readonly balance: number;
}

const slotOf = (account: string, generation: number): string => `${account}.${generation % 2}`;

/** Each account has two files. A commit overwrites the spare ones, and then points `current` at them. */
function commit(environment: Environment, generation: number, balances: readonly number[]): void {
  const { dir, fs } = environment;
  for (const [place, account] of ACCOUNTS.entries()) {
    const slot: Slot = { generation, balance: balances[place]! };
    fs.writeFileSync(`${dir}/${slotOf(account, generation)}`, seal(slot), { flush: true });
  }
  replace(environment, 'current', seal(generation));
}

function accounts(comparesGenerations: boolean): Scenario<Environment, number, number[]> {
  function read(environment: Environment): number[] {
    const generation = load<number>(environment, 'current');
    const slots = ACCOUNTS.map((account) => load<Slot>(environment, slotOf(account, generation)));
    if (comparesGenerations && slots.some((slot) => slot.generation !== generation))
      throw new Error('a file is from another generation');
    return slots.map(({ balance }) => balance);
  }
  return {
    setup(environment) {
      for (const generation of [0, 1]) commit(environment, generation, [100, 0]);
    },
    open: (environment) => environment,
    operations: [30],
    apply(environment, amount) {
      const [checking, savings] = read(environment);
      // The spare files are spare only once the last change of `current` is on the disk.
      flushDirectory(environment);
      commit(environment, load<number>(environment, 'current') + 1, [checking! - amount, savings! + amount]);
    },
    read,
  };
}

/** Each file has a checksum, but nothing ties it to the others: an old one passes for new. */
export const mixedSlots: Twins = { broken: accounts(false), fixed: accounts(true) };
