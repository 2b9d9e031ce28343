// As in the pull request: a writer that goes on until all bytes are written, or fails before the rename.
import { replace } from './durable.mjs';
import reported, { config } from './xum.mjs';

export default { ...reported, apply: (file, { projects }) => replace(file, config(projects)) };
