// The same read and write, under a lock.
import { locked } from './locked.mjs';
import racing from './write-file-atomic.mjs';

export default { ...racing, apply: (file, key) => locked(file, () => racing.apply(file, key)) };
