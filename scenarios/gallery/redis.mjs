// https://github.com/redis/redis/issues/8111, on a program of our own: append, fdatasync, answer.
// The result of the flush is dropped. A failed one leaves a hole in the file, which later comes back inside a value.
import { appendFileSync, fdatasyncSync, openSync, readFileSync, writeFileSync } from 'node:fs';

// Each command is its length, and then that many bytes. There is no checksum.
export const encode = (value) => `$${value.length}\r\n${value}\r\n`;

function decode(text) {
  const values = [];
  const header = /\$(\d+)\r\n/y;
  for (let match; (match = header.exec(text)); header.lastIndex += Number(match[1]) + 2) {
    const value = text.slice(header.lastIndex, header.lastIndex + Number(match[1]));
    if (value.length === Number(match[1])) values.push(value);
  }
  return values;
}

export default {
  faults: ['eio'],
  setup: ({ dir }) => writeFileSync(`${dir}/appendonly.aof`, ''),
  open: ({ dir }) => ({ file: `${dir}/appendonly.aof`, fd: openSync(`${dir}/appendonly.aof`, 'a') }),
  operations: ['a'.repeat(3000), 'b'.repeat(9000), 'c'.repeat(3000)],
  apply({ fd }, value) {
    appendFileSync(fd, encode(value));
    try {
      fdatasyncSync(fd);
    } catch {
      // As in C, where nothing looks at the result.
    }
  },
  read: ({ file }) => decode(readFileSync(file, 'latin1')),
};
