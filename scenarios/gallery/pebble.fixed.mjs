// The table's name is flushed before the log goes.
import { flush } from './durable.mjs';
import reported, { openWith } from './pebble.mjs';

export default { ...reported, open: openWith(flush) };
