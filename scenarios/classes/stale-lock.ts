import type { Scenario } from '../../index.ts';
import type { Environment, Twins } from './files.ts';
import { settings } from './settings.ts';

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** The lock is a symbolic link to its owner's pid, so that it appears whole or not at all. */
function locking(isHeldBy: (pid: number) => boolean): Scenario<Environment, string, string> {
  return {
    ...settings,
    open(environment) {
      const { dir, fs } = environment;
      if (fs.lstatSync(`${dir}/lock`, { throwIfNoEntry: false })) {
        if (isHeldBy(Number(fs.readlinkSync(`${dir}/lock`)))) throw new Error('another process holds the lock');
        fs.unlinkSync(`${dir}/lock`);
      }
      fs.symlinkSync(String(process.pid), `${dir}/lock`);
      return environment;
    },
    close: ({ dir, fs }) => fs.unlinkSync(`${dir}/lock`),
  };
}

/** Only a clean shutdown removes the lock. */
export const staleLock: Twins = { broken: locking(() => true), fixed: locking(isRunning) };
