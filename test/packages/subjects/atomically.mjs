import { readFile, writeFile } from 'atomically';
import { writer } from '../shapes.mjs';

export default writer({
  save: (file, document) => writeFile(file, JSON.stringify(document)),
  load: async (file) => JSON.parse(await readFile(file, 'utf8')),
});
