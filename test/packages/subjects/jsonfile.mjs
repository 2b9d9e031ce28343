import jsonfile from 'jsonfile';
import { writer } from '../shapes.mjs';

export default writer({
  save: (file, document) => jsonfile.writeFile(file, document),
  load: (file) => jsonfile.readFile(file),
});
