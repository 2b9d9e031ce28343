import { StoreError } from '../../storage/index.ts';
import { UsageError } from './flags.ts';

/** Runs a command, and prints its error: exit status 1 for one of the store's, 2 for a bad command line. */
export async function exitStatus(command: string, run: () => Promise<number>): Promise<number> {
  try {
    return await run();
  } catch (error) {
    if (error instanceof UsageError) {
      process.stderr.write(`powercut ${command}: ${error.message}\nSee: powercut ${command} --help\n`);
      return 2;
    }
    if (!(error instanceof StoreError)) throw error;
    process.stderr.write(`${error.code}: ${error.message}\n`);
    return 1;
  }
}
