// A failed flush fails the command, and the file is cut back, since its new pages may never reach the disk.
import { appendFileSync, fdatasyncSync, fstatSync, ftruncateSync } from 'node:fs';
import reported, { encode } from './redis.mjs';

export default {
  ...reported,
  apply({ fd }, value) {
    const { size } = fstatSync(fd);
    try {
      appendFileSync(fd, encode(value));
      fdatasyncSync(fd);
    } catch (error) {
      ftruncateSync(fd, size);
      fdatasyncSync(fd);
      throw error;
    }
  },
};
