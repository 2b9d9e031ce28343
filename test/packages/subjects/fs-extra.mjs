import fs from 'fs-extra';
import { writer } from '../shapes.mjs';

export default writer({
  save: (file, document) => fs.outputJson(file, document),
  load: (file) => fs.readJson(file),
});
