// https://github.com/log4js-node/streamroller/issues/21, on a program of our own.
// A start on a later day should roll the current log. It deletes it.
import { appendFileSync, readdirSync, readFileSync, statSync, unlinkSync } from 'node:fs';

const DAY = 86_400;
const dayOf = (milliseconds) => Math.floor(milliseconds / 1000 / DAY);

export const loggerThat = (roll) => ({
  faults: ['none'],
  downtime: DAY,
  open({ dir }) {
    const file = `${dir}/now.log`;
    const stats = statSync(file, { throwIfNoEntry: false });
    if (stats && dayOf(stats.mtimeMs) < dayOf(Date.now())) roll(file, `${dir}/${dayOf(stats.mtimeMs)}.log`);
    return dir;
  },
  operations: ['one', 'two'],
  apply: (dir, line) => appendFileSync(`${dir}/now.log`, `${line}\n`),
  read: (dir) =>
    readdirSync(dir)
      .sort()
      .map((name) => readFileSync(`${dir}/${name}`, 'utf8'))
      .join(''),
});

export default loggerThat((file) => unlinkSync(file));
