// The file is flushed before the rename, and the directory after it.
import { replace } from './durable.mjs';
import reported from './node-red-rename.mjs';

export default { ...reported, apply: (file, context) => replace(file, JSON.stringify(context)) };
