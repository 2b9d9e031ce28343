import { drained, printError, showStatus } from './streams.ts';

export const CANNOT_CHECK = 2;

/** Runs the command, and ends the process with its status. Every other way out ends with status 2. */
export function runToExit(command: () => Promise<number>): void {
  let status: number | undefined;
  let isOutputLost = false;

  const finish = async (result: number): Promise<void> => {
    if (status !== undefined) return;
    status = result;
    showStatus('');
    await drained();
    // The subject may have left real handles open.
    process.exit();
  };
  const fail = async (error: unknown): Promise<void> => {
    printError(`powercut: ${(await import('./errors.ts')).errorText(error)}`);
    await finish(CANNOT_CHECK);
  };

  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    // A reader that has seen enough, such as `head`, changes no verdict.
    if (error.code === 'EPIPE' || isOutputLost) return;
    isOutputLost = true;
    printError(`powercut: Could not write to standard output: ${error.message}`);
  });
  process.stderr.on('error', () => {});
  process.on('uncaughtException', (error) => void fail(error));
  process.on('unhandledRejection', (error) => void fail(error));
  process.on('exit', () => {
    if (status === undefined) printError('powercut: The command ended before it had a result.');
    process.exitCode = status === undefined || isOutputLost ? CANNOT_CHECK : status;
  });
  command().then(finish, fail);
}
