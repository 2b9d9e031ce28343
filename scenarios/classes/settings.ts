import type { Scenario } from '../../index.ts';
import { flushDirectory, load, replace, seal, type Environment, type Steps, type Twins } from './files.ts';

type Settings = Scenario<Environment, string, string>;

/** One file with a checksum, replaced safely. It passes every class, and each scenario below breaks one thing in it. */
export const settings: Settings = {
  setup: (environment) => replace(environment, 'settings', seal('light')),
  open: (environment) => environment,
  operations: ['dark', 'sepia'],
  apply: (environment, theme) => replace(environment, 'settings', seal(theme)),
  read: (environment) => load(environment, 'settings'),
};

function savingWith(stepsFor: (environment: Environment) => Steps): Settings {
  return {
    ...settings,
    apply: (environment, theme) => replace(environment, 'settings', seal(theme), stepsFor(environment)),
  };
}

/** The rename is never flushed. */
export const unflushedRename: Twins = { broken: savingWith(() => ({ flushName: () => {} })), fixed: settings };

// Real filesystems stop a write only at a page boundary.
const operations = ['dark'.repeat(1100), 'sepia'];

/** The count that `write` returns is ignored. */
export const shortWrite: Twins = {
  broken: { ...savingWith(({ fs }) => ({ write: (fd, text) => fs.writeSync(fd, text) })), operations },
  fixed: { ...settings, operations },
};

/** A failed fsync is tried again. The second finds clean pages, and succeeds without writing them. */
export const retriedFsync: Twins = {
  broken: savingWith(({ fs }) => ({
    flushFile(fd) {
      try {
        fs.fsyncSync(fd);
      } catch {
        fs.fsyncSync(fd);
      }
    },
  })),
  fixed: settings,
};

/** The checksum is written, and never compared. */
export const uncheckedBytes: Twins = {
  broken: { ...settings, read: ({ dir, fs }) => JSON.parse(fs.readFileSync(`${dir}/settings`, 'utf8').slice(9)) },
  fixed: settings,
};

function skippingRepeats(onRepeat: (environment: Environment) => void): Settings {
  return {
    ...settings,
    operations: ['dark', 'dark'],
    apply: (environment, theme) =>
      load(environment, 'settings') === theme ? onRepeat(environment) : settings.apply(environment, theme),
  };
}

/** A value that is already there counts as saved, though a killed process may have left its rename unflushed. */
export const trustedCache: Twins = { broken: skippingRepeats(() => {}), fixed: skippingRepeats(flushDirectory) };
