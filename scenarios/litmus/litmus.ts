import { dirname } from 'node:path';
import type { Scenario } from '../../index.ts';
import { ERRORS } from './errors.ts';
import { FERRITE } from './ferrite.ts';
import { Files, type Litmus } from './files.ts';
import { FLUSHES } from './flushes.ts';
import { POWER_CUTS } from './power-cuts.ts';
import { WHILE_UP } from './quirks.ts';

export const LITMUS_TESTS: Readonly<Record<string, Litmus>> = {
  ...FERRITE,
  ...POWER_CUTS,
  ...FLUSHES,
  ...ERRORS,
  ...WHILE_UP,
};

/** Its state says whether the outcome shows, and a check fails just where the profile allows that. */
function scenarioOf(name: string, litmus: Litmus): Scenario<Files, string, boolean> {
  return {
    name: `litmus/${name}`,
    faults: litmus.faults ?? ['power'],
    promise: (shows, allowed) => !shows || allowed.includes(true),
    setup(environment) {
      const files = new Files(environment);
      for (const [file, text] of Object.entries(litmus.given ?? {})) {
        files.fs.mkdirSync(dirname(files.path(file)), { recursive: true });
        files.write(file, text);
      }
    },
    open: (environment) => new Files(environment),
    operations: [name],
    apply: (files) => litmus.run(files),
    read: (files) => litmus.shows(files),
  };
}

/** The built-in scenarios `litmus/NAME`. */
const builtIns: Readonly<Record<string, Scenario<Files, string, boolean>>> = Object.fromEntries(
  Object.entries(LITMUS_TESTS).map(([name, litmus]) => [name, scenarioOf(name, litmus)]),
);

export default builtIns;
