import { attend, interrupted, progressOf } from './attend.ts';
import { check } from '../api/check.ts';
import { settingsOf } from '../api/options.ts';
import { optionsOf, type CheckValues } from './check-flags.ts';
import { Reporter } from './reporter.ts';
import { moduleFor } from './targets.ts';
import type { Options } from '../api/option-types.ts';
import type { Report } from '../formats/report.ts';

type CheckOne = (target: string, options: Options) => Promise<Report>;

const checkModule: CheckOne = (target, options) => check(moduleFor(target), options);

/** Checks each file or built-in as the flags say, prints and writes the reports, and gives the exit status. */
export async function checkAll(
  targets: readonly string[],
  values: CheckValues,
  checkOne: CheckOne = checkModule,
): Promise<number> {
  const options = optionsOf(values);
  // A bad flag is told once, and before any search.
  settingsOf({}, options);
  const reporter = new Reporter(values);
  const signal = attend(values);
  for (const target of new Set(targets)) {
    try {
      if (signal.aborted) throw interrupted();
      reporter.add(await checkOne(target, { ...options, signal, onProgress: progressOf(target) }));
    } catch (error) {
      reporter.addError(target, error);
    }
  }
  return reporter.finish();
}
