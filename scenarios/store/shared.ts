/** The store under two processes: a second writer, and a reader beside a writer that compacts and collects. */
import { isDeepStrictEqual } from 'node:util';
import type { Scenario } from '../../index.ts';
import { openStore, type Locks, type Store, type StoreOptions } from '../../storage/index.ts';
import { simulatedLocks, type Environment } from './locks.ts';
import { model, type StoreOperation, type StoreState } from './model.ts';
import { observe, uuid } from './reference.ts';
import { friends, people } from './scenario.ts';
import { stateAfter, stateOf, storePath, storeSubject, type StoreScenario } from './subject.ts';

type Locking = (environment: Environment) => Locks;

/** Grants every lock, as a network filesystem may. */
const noLocks: Locking = () => ({ tryLock: () => true });

const newcomer: StoreOperation = { commit: 'newcomer', mutations: [{ op: 'createNode', id: uuid(7) }] };
const IDS = ['people', 'friends', 'newcomer'];

function openWith(locking: Locking, environment: Environment, options: StoreOptions = {}): Promise<Store> {
  const locks = locking(environment);
  return openStore(storePath(environment), { fs: environment.fs, locks, clock: () => 0, ...options });
}

/** The second writer is refused while the first has the store open, and takes over once that has closed or died. */
function twoWriters(name: string, locking: Locking): StoreScenario {
  return {
    ...storeSubject(IDS, 2, [people]),
    name,
    processes: 2,
    faults: ['kill'],
    open: (environment) => openWith(locking, environment),
    operations: [friends, newcomer],
  };
}

interface Session {
  readonly environment: Environment;
  writer?: Store;
}

/** `turnOver` commits, compacts and collects, which removes the generation that a reader may have begun on. */
type Task = 'turnOver' | 'look';

/** An operation that throws beside another process is no finding. So the reader leaves what went wrong in a file. */
function writerAndReader(name: string, locking: Locking): Scenario<Session, Task, StoreState & { complaint: string }> {
  const { setup } = storeSubject(IDS, 2, [people]);
  const graphs = [[people], [people, friends]].map((operations) => stateAfter(operations).graph);
  const complaintFile = ({ dir }: Environment): string => `${dir}/complaint`;

  const look = async (environment: Environment): Promise<void> => {
    const reader = await openWith(locking, environment, { readOnly: true });
    try {
      const graph = observe(reader.snapshot());
      if (!graphs.some((whole) => isDeepStrictEqual(whole, graph))) throw new Error('The reader saw a partial graph.');
    } finally {
      await reader.close();
    }
  };
  const turnOver = async (session: Session): Promise<void> => {
    const writer = (session.writer ??= await openWith(locking, session.environment));
    if (typeof friends === 'object' && 'commit' in friends)
      await writer.commit({ id: friends.commit, mutations: friends.mutations });
    await writer.compact();
    await writer.gc();
  };

  return {
    name,
    processes: 2,
    faults: ['kill'],
    ...(setup && { setup }),
    open: (environment) => ({ environment }),
    operations: ['turnOver', 'look'],
    apply: (session, task) =>
      task === 'turnOver'
        ? turnOver(session)
        : look(session.environment).catch((error: unknown) =>
            session.environment.fs.writeFileSync(complaintFile(session.environment), String(error)),
          ),
    // Reading acknowledges nothing: a power cut may take back what a killed writer had let the reader see.
    durable: (task) => task === 'turnOver',
    async read({ environment }) {
      const { fs } = environment;
      const reader = await openWith(locking, environment, { readOnly: true });
      const state = stateOf(reader, IDS);
      await reader.close();
      const file = complaintFile(environment);
      return { ...state, complaint: fs.existsSync(file) ? fs.readFileSync(file, 'utf8') || 'one was begun' : '' };
    },
    close: ({ writer }) => writer?.close(),
    model: {
      initial: { ...stateAfter([people]), complaint: '' },
      step: (state, task) => (task === 'look' ? state : { ...model.step(state, friends), complaint: '' }),
    },
  };
}

export default {
  writers: twoWriters('store-shared/writers', simulatedLocks),
  reader: writerAndReader('store-shared/reader', simulatedLocks),
  'writers-unlocked': twoWriters('store-shared/writers-unlocked', noLocks),
  'reader-unlocked': writerAndReader('store-shared/reader-unlocked', noLocks),
} as Record<string, Scenario>;
