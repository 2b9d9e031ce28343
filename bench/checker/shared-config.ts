// Two runs of a tool each add keys to one file, which they replace atomically and durably.
import fs from 'node:fs';

const load = (dir: string): string[] => JSON.parse(fs.readFileSync(`${dir}/config`, 'utf8'));

export default {
  processes: 2,
  setup: ({ dir }: { dir: string }) => fs.writeFileSync(`${dir}/config`, '["old"]'),
  open: ({ dir }: { dir: string }) => dir,
  operations: ['a', 'b', 'c', 'd'],
  apply(dir: string, key: string): void {
    const temporary = `${dir}/config.${process.pid}`;
    fs.writeFileSync(temporary, Buffer.from(JSON.stringify([...load(dir), key].sort())), { flush: true });
    fs.renameSync(temporary, `${dir}/config`);
    const fd = fs.openSync(dir, 'r');
    fs.fsyncSync(fd);
    fs.closeSync(fd);
  },
  read: load,
  // Any state passes, so that a lost update does not cut the search short.
  promise: () => true,
};
