import type { Scenario } from '../../index.ts';
import { flushDirectory, load, replace, seal, type Environment, type Twins } from './files.ts';

interface Charge {
  readonly id: string;
  readonly amount: number;
}

function charging(skipsRepeats: boolean): Scenario<Environment, Charge, number> {
  const chargesOf = (environment: Environment): Charge[] => load(environment, 'charges');
  return {
    idempotent: true,
    setup: (environment) => replace(environment, 'charges', seal([])),
    open: (environment) => environment,
    operations: [
      { id: 'a', amount: 5 },
      { id: 'b', amount: 70 },
    ],
    apply(environment, charge) {
      const charges = chargesOf(environment);
      if (skipsRepeats && charges.some(({ id }) => id === charge.id)) flushDirectory(environment);
      else replace(environment, 'charges', seal([...charges, charge]));
    },
    read: (environment) => chargesOf(environment).reduce((total, { amount }) => total + amount, 0),
  };
}

/** A caller that heard no answer tries again, and is charged again. */
export const doubleCharge: Twins = { broken: charging(false), fixed: charging(true) };
