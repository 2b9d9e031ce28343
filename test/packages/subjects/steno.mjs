import { readFileSync } from 'node:fs';
import { Writer } from 'steno';
import { writer } from '../shapes.mjs';

export default writer({
  save: (file, document) => new Writer(file).write(JSON.stringify(document)),
  load: (file) => JSON.parse(readFileSync(file, 'utf8')),
});
