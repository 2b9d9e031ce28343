import { readFileSync } from 'node:fs';
import writeFile from 'fast-write-atomic';
import { writer } from '../shapes.mjs';

export default writer({
  save: (file, document) => writeFile.promise(file, Buffer.from(JSON.stringify(document))),
  load: (file) => JSON.parse(readFileSync(file, 'utf8')),
});
