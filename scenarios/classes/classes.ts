import type { Scenario } from '../../index.ts';
import { doubleCharge } from './double-charge.ts';
import type { Twins } from './files.ts';
import { mixedSlots } from './mixed-slots.ts';
import { retriedFsync, shortWrite, trustedCache, uncheckedBytes, unflushedRename } from './settings.ts';
import { sharedFlush } from './shared-flush.ts';
import { staleLock } from './stale-lock.ts';
import { tornTail } from './torn-tail.ts';

interface Lesson extends Twins {
  /** What it takes to find the bug. Both twins carry these as their defaults. */
  readonly options: Pick<Scenario, 'faults' | 'depth'>;
}

/** For each fault class, and each way of extending a history, a bug that needs it. */
const LESSONS: Readonly<Record<string, Lesson>> = {
  power: { ...unflushedRename, options: { faults: ['power'] } },
  kill: { ...staleLock, options: { faults: ['kill'] } },
  enospc: { ...shortWrite, options: { faults: ['enospc'] } },
  eio: { ...retriedFsync, options: { faults: ['eio'] } },
  'lost-flush': { ...mixedSlots, options: { faults: ['lost-flush'] } },
  corrupt: { ...uncheckedBytes, options: { faults: ['corrupt'] } },
  depth: { ...trustedCache, options: { faults: ['kill', 'power'], depth: 2 } },
  idempotent: { ...doubleCharge, options: { faults: ['kill', 'power'] } },
  concurrency: { ...sharedFlush, options: { faults: ['power'] } },
  'follow-up': { ...tornTail, options: { faults: ['power'] } },
};

/** The built-in scenarios `classes/NAME` and `classes/NAME-fixed`. */
const builtIns: Readonly<Record<string, Scenario>> = Object.fromEntries(
  Object.entries(LESSONS).flatMap(([name, { broken, fixed, options }]) => [
    [name, { ...broken, depth: 1, ...options, name: `classes/${name}` }],
    [`${name}-fixed`, { ...fixed, depth: 1, ...options, name: `classes/${name}-fixed` }],
  ]),
);

export default builtIns;
