// https://github.com/node-red/node-red/issues/2723, on a program of our own with the calls of Node-RED 1.0.
// The cure for the earlier report flushes nothing, so a power cut can keep the rename and lose the bytes.
import renaming from './node-red-in-place.fixed.mjs';

export default { ...renaming, faults: ['power'] };
