import { OPTIONS } from '../api/options.ts';
import { CannotCheck } from '../base/cannot-check.ts';
import { optionsOf, PRINT_FLAGS, REPORT_FLAGS } from './check-flags.ts';
import { helpOf, onlyOperand, parseFlags } from './flags.ts';
import { SCENARIO_FILE } from './scenario-file.ts';
import { print, printError } from './streams.ts';

const USAGE = {
  name: 'replay',
  operands: 'FILE',
  about: `Runs the history in a replay file again, in this thread, so that a debugger works. If the code has
changed, it searches the same operations under the same faults.`,
  flags: {
    export: { value: 'DIR', help: 'Write the disk, as the crash left it, to a new or empty folder' },
    scenario: { value: 'FILE', help: 'Use this scenario, not the one that the replay file names' },
    promise: { value: 'P', help: 'durable or atomic, in place of the recorded promise' },
    budget: { value: 'SECONDS', help: 'Time to search if the code has changed (default 10)' },
    timeout: OPTIONS.timeout.flag,
    junit: REPORT_FLAGS.junit,
    sarif: REPORT_FLAGS.sarif,
    markdown: REPORT_FLAGS.markdown,
    ...PRINT_FLAGS,
  },
  ending: 'Exit status: 0 it no longer fails, 1 it still does, 2 could not replay.',
} as const;

export async function replayCommand(args: string[]): Promise<number> {
  const { values, operands, help } = parseFlags(args, USAGE);
  if (help) return print(helpOf(USAGE));
  const file = onlyOperand(operands, USAGE);
  if (SCENARIO_FILE.test(file)) {
    throw new CannotCheck(
      `${file} is named like a scenario, and \`powercut replay\` takes a replay file.`,
      'Run `powercut check` on it: each finding ends with its replay command.',
    );
  }
  const { attend } = await import('./attend.ts');
  const [{ replay }, { Reporter }, { moduleFor }, { plain }] = await Promise.all([
    import('../api/replay.ts'),
    import('./reporter.ts'),
    import('./targets.ts'),
    import('../reports/plain.ts'),
  ]);
  const reporter = new Reporter({ ...values, 'no-out': true });
  const signal = attend(values);
  const { promise, budget, timeout } = optionsOf(values);
  const options = { promise, budget, timeout, export: values.export, signal };
  const report = await reporter.needing(file, () =>
    replay(file, values.scenario && moduleFor(values.scenario), options),
  );
  reporter.add(report);
  if (values.export) {
    const folder = plain(values.export);
    (values.json ? printError : print)(
      report.verdict === 'fail'
        ? `The disk after the crash is in ${folder}`
        : `Nothing fails, so nothing was exported to ${folder}`,
    );
  }
  return reporter.finish();
}
