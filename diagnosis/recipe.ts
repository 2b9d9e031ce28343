/** Which recipe of docs/recipes.md fits a cause. That takes both the mistake and what kind of file it was made on. */
import type { Pattern, Recipe } from '../formats/report.ts';
import { crashesUpTo } from '../histories/execute/trace.ts';
import type { FailingHistory } from '../histories/shrink/shrink.ts';
import { wholeRun } from './experiments/plain-runs.ts';
import { isDraftIn, isLogIn, isPagedIn } from './file-roles.ts';

const WHATEVER_THE_FILE: Readonly<Partial<Record<Pattern, Recipe>>> = {
  'torn append': 'Append to a log',
  'torn tail kept': 'Append to a log',
  'lost update': 'Update a file from several processes',
  'lock broken': 'Update a file from several processes',
  'shared temporary file': 'Update a file from several processes',
};

/** These recipes write whole files. */
const UNLESS_PAGED: Readonly<Partial<Record<Pattern, Recipe>>> = {
  'overwrite in place': 'Replace a file',
  'unlink before rename': 'Replace a file',
  'several steps': 'Change several files together',
};

/** The right plan, with one step missing. */
const SLIPS: readonly Pattern[] = ['missing flush', 'short write ignored', 'fsync retried', 'used after failure'];

/** `path` is that of the call at fault. */
export async function recipeFor(
  { executor, failure }: FailingHistory,
  pattern: Pattern,
  path: string | undefined,
): Promise<Recipe | null> {
  const forWholeFiles = UNLESS_PAGED[pattern];
  if (path === undefined || !(forWholeFiles || SLIPS.includes(pattern))) return WHATEVER_THE_FILE[pattern] ?? null;
  // Temporary names may differ from run to run, and the shrunk history may be too short to show a log.
  const traces = [...crashesUpTo(failure.crash).map(({ trace }) => trace), await wholeRun(executor)];
  const isFolder = traces.some(({ disk }) =>
    disk.log.effects.some((it) => it.type === 'name' && it.path === path && it.inode.kind !== 'file'),
  );
  if (isFolder || traces.some((trace) => isPagedIn(trace, path))) return null;
  if (forWholeFiles) return forWholeFiles;
  if (traces.some((trace) => isLogIn(trace, path))) return 'Append to a log';
  return pattern !== 'used after failure' && traces.some((trace) => isDraftIn(trace, path)) ? 'Replace a file' : null;
}
