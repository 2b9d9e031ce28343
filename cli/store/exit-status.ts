import { CannotCheck } from '../../base/cannot-check.ts';
import { StoreError } from '../../storage/index.ts';
import { errorText } from '../errors.ts';

/** Runs a command, and prints its error: exit status 1 for one of the store's, 2 for a bad command line. */
export async function exitStatus(run: () => Promise<number>): Promise<number> {
  try {
    return await run();
  } catch (error) {
    if (error instanceof CannotCheck) {
      process.stderr.write(`powercut: ${errorText(error)}\n`);
      return 2;
    }
    if (!(error instanceof StoreError)) throw error;
    process.stderr.write(`${error.code}: ${error.message}\n`);
    return 1;
  }
}
