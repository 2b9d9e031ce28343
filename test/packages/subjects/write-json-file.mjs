import { readFileSync } from 'node:fs';
import { writeJsonFile } from 'write-json-file';
import { writer } from '../shapes.mjs';

export default writer({
  save: writeJsonFile,
  load: (file) => JSON.parse(readFileSync(file, 'utf8')),
});
