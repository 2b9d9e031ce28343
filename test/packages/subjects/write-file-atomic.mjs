import { readFileSync } from 'node:fs';
import writeFileAtomic from 'write-file-atomic';
import { writer } from '../shapes.mjs';

export default writer({
  save: (file, document) => writeFileAtomic(file, JSON.stringify(document)),
  load: (file) => JSON.parse(readFileSync(file, 'utf8')),
});
