// node-persist with its one writing method replaced. It skips names that start with a dot, as the temporary file's does.
import { replace } from './durable.mjs';
import reported from './node-persist.mjs';

export default {
  ...reported,
  async open(environment) {
    const storage = await reported.open(environment);
    storage.writeFile = async (file, content) => {
      await replace(file, storage.stringify(content));
      return { file, content };
    };
    return storage;
  },
};
