import type * as nodeFs from 'node:fs';
import type { Scenario } from '../../index.ts';
import { UNFINISHED } from '../../storage/generations/site.ts';
import { openStore, StoreError } from '../../storage/index.ts';
import type { Store } from '../../storage/index.ts';
import type { StoreState } from './model.ts';
import { friends, people } from './scenario.ts';
import { stateAfter, stateOf, storeSubject } from './subject.ts';

interface System {
  readonly store: Store;
  readonly to: string;
  readonly fs: typeof nodeFs;
}

interface State {
  readonly original: StoreState;
  readonly copy: StoreState | null;
}

export type BackupScenario = Scenario<System, 'backup', State>;

const IDS = ['people', 'friends'];
const HISTORY = [people, { checkpoint: 'alone' }, friends];
const source = storeSubject(IDS, 2, HISTORY);
const original = stateAfter(HISTORY);

async function readCopy({ to, fs }: System): Promise<StoreState | null> {
  try {
    const copy = await openStore(to, { fs, readOnly: true });
    const state = stateOf(copy, IDS);
    await copy.close();
    return state;
  } catch (error) {
    const code = error instanceof StoreError && error.code;
    if (code === 'NOT_A_STORE' || (code === 'CURRENT_MISSING' && fs.readdirSync(to).includes(UNFINISHED))) return null;
    throw error;
  }
}

/** A copy is whole, with its receipts and checkpoints, or says that it is none. The original never changes. */
const backup: BackupScenario = {
  name: 'store-backup',
  faults: ['power', 'kill', 'enospc', 'eio', 'lost-flush', 'corrupt'],
  recoveries: 1000,
  idempotent: true,
  setup: (environment) => source.setup?.(environment),
  open: async (environment) => ({
    store: await source.open(environment),
    to: `${environment.dir}/copy`,
    fs: environment.fs,
  }),
  operations: ['backup'],
  async apply({ store, to, fs }) {
    try {
      await store.backup(to);
    } catch (error) {
      if (!(error instanceof StoreError && error.code === 'ALREADY_EXISTS')) throw error;
      // An attempt was killed after its last rename. Any write makes the store that it left durable.
      const copy = await openStore(to, { fs, create: false });
      await copy.gc().finally(() => copy.close());
    }
  },
  read: async (system) => ({ original: stateOf(system.store, IDS), copy: await readCopy(system) }),
  close: ({ store }) => store.close(),
  model: { initial: { original, copy: null }, step: () => ({ original, copy: original }) },
};

export default backup;
