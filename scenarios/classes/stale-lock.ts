import type { Scenario } from '../../index.ts';
import type { Environment, Twins } from './files.ts';
import { settings } from './settings.ts';

const LEASE = 10_000;

/** The lock is a symbolic link to the time when it was taken, so that it appears whole or not at all. */
function locking(isHeld: (since: number) => boolean): Scenario<Environment, string, string> {
  return {
    ...settings,
    open(environment) {
      const { dir, fs } = environment;
      if (fs.lstatSync(`${dir}/lock`, { throwIfNoEntry: false })) {
        if (isHeld(Number(fs.readlinkSync(`${dir}/lock`)))) throw new Error('another process holds the lock');
        fs.unlinkSync(`${dir}/lock`);
      }
      fs.symlinkSync(String(Date.now()), `${dir}/lock`);
      return environment;
    },
    close: ({ dir, fs }) => fs.unlinkSync(`${dir}/lock`),
  };
}

/** Only a clean shutdown removes the lock. A pid in it would not do, since another process may come to have that. */
export const staleLock: Twins = { broken: locking(() => true), fixed: locking((since) => Date.now() - since < LEASE) };
