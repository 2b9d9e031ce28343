import { OPTIONS } from '../api/options.ts';
import { CannotCheck } from '../base/cannot-check.ts';
import { REPORT_FLAGS } from './check-flags.ts';
import { helpOf, parseFlags } from './flags.ts';
import { print } from './streams.ts';

const { verbose: _, ...reportFlags } = REPORT_FLAGS;
const flags = { ...reportFlags, strict: OPTIONS.strict.flag };

const USAGE = {
  name: 'merge',
  operands: 'REPORT...',
  about: `Joins what \`powercut check --shard i/n --json\` printed for every i into one report for each scenario.
It needs only those files, and refuses a shard that is missing, repeated or from another search.`,
  flags,
  ending: 'Exit status: 0 passed, 1 found something, 2 could not merge.',
} as const;

export async function mergeCommand(args: string[]): Promise<number> {
  const { values, operands, help } = parseFlags(args, USAGE);
  if (help) return print(helpOf(USAGE));
  if (operands.length === 0)
    throw new CannotCheck(
      '`powercut merge` takes the report of every shard, and was given none.',
      'See: powercut merge --help',
    );
  const [{ byScenario, merge }, { readShards }, { Reporter }] = await Promise.all([
    import('../api/shards/merge.ts'),
    import('../formats/shard.ts'),
    import('./reporter.ts'),
  ]);
  const reporter = new Reporter(values);
  const reads = await reporter.needing('merge', () => operands.flatMap(readShards));
  for (const shards of byScenario(reads)) {
    try {
      reporter.add(merge(shards, reporter.out, values.baseline !== undefined, values.strict));
    } catch (error) {
      reporter.addError(shards[0].report.scenario, error);
    }
  }
  return reporter.finish();
}
