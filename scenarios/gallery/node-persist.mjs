// https://github.com/simonlast/node-persist/issues/81, on the real package.
// It empties a key's file and then writes it. Stopped between the two, it leaves a file that it refuses to load.
import persist from 'node-persist';

async function open({ dir }) {
  const storage = persist.create({ dir });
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
