// https://github.com/cockroachdb/pebble/issues/4342, on a program of our own.
// The report is of a gap in testing, crashes during open, and names no bug. The bug here is planted: open moves the log
// into a table, and drops the log before the table's name is on the disk. Only a second crash can show that.
import { existsSync, readFileSync, renameSync, unlinkSync, writeFileSync } from 'node:fs';
import { flush, replace } from './durable.mjs';

const load = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {});
const read = (dir) => ({ ...load(`${dir}/table`), ...load(`${dir}/log`) });

export const openWith =
  (afterRename) =>
  async ({ dir }) => {
    if (!existsSync(`${dir}/log`)) return dir;
    writeFileSync(`${dir}/table.tmp`, JSON.stringify(read(dir)), { flush: true });
    renameSync(`${dir}/table.tmp`, `${dir}/table`);
    await afterRename(dir);
    unlinkSync(`${dir}/log`);
    await flush(dir);
    return dir;
  };

export default {
  faults: ['power'],
  depth: 2,
  open: openWith(() => {}),
  operations: [{ a: 1 }],
  apply: (dir, pair) => replace(`${dir}/log`, JSON.stringify({ ...load(`${dir}/log`), ...pair })),
  read,
};
