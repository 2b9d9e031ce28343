// https://github.com/simonlast/node-persist/issues/81, on the real package.
// It empties a key's file and then writes it. Stopped between the two, it leaves a file that it refuses to load.
import persist from 'node-persist';

async function open({ dir }) {
  // Its sweep for expired keys has a race of its own with a write, which is not the reported bug.
  const storage = persist.create({ dir, expiredInterval: 0 });
  await storage.init();
  return storage;
}

export default {
  faults: ['power', 'kill'],
  setup: async (environment) => (await open(environment)).setItem('cups', 1),
  open,
  operations: [2, 3],
  apply: (storage, cups) => storage.setItem('cups', cups),
  read: (storage) => storage.getItem('cups'),
};
