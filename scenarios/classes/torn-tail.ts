import type { Scenario } from '../../index.ts';
import { isSealed, seal, unseal, withDescriptor, type Environment, type Twins } from './files.ts';

/** The lines before the first one that is unfinished or damaged. */
function wholeLines({ dir, fs }: Environment): string[] {
  const lines = fs.readFileSync(`${dir}/log`, 'latin1').split('\n').slice(0, -1);
  const damaged = lines.findIndex((line) => !isSealed(line));
  return damaged < 0 ? lines : lines.slice(0, damaged);
}

function logging(cutsTail: boolean): Scenario<Environment, string, string[]> {
  return {
    setup: ({ dir, fs }) => fs.writeFileSync(`${dir}/log`, ''),
    open: (environment) => environment,
    operations: ['first', 'second'],
    apply(environment, entry) {
      const { fs } = environment;
      const end = wholeLines(environment).reduce((length, line) => length + line.length + 1, 0);
      withDescriptor(environment, 'log', 'a', (fd) => {
        if (cutsTail && fs.fstatSync(fd).size > end) fs.ftruncateSync(fd, end);
        fs.writeFileSync(fd, `${seal(entry)}\n`);
        fs.fsyncSync(fd);
      });
    },
    read: (environment) => wholeLines(environment).map(unseal<string>),
  };
}

/** Recovery skips a torn last line and leaves it there, so the next entry is written where no recovery will look. */
export const tornTail: Twins = { broken: logging(false), fixed: logging(true) };
