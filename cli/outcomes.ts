import { optionsOf, PRINT_FLAGS, SEARCH_FLAGS } from './check-flags.ts';
import { helpOf, onlyOperand, parseFlags } from './flags.ts';
import { print, printError } from './streams.ts';

const USAGE = {
  name: 'outcomes',
  operands: 'FILE-OR-BUILT-IN',
  about: 'Lists each distinct thing that `read` can return after a fault, right or wrong.',
  flags: {
    ...SEARCH_FLAGS,
    partial: { help: 'List what was seen even if the search was not exhaustive' },
    errors: { help: 'With --json, also list the recoveries that throw or hang, as the text does' },
    ...PRINT_FLAGS,
    json: { help: 'Print the list as one line of JSON, and nothing else' },
  },
  ending: 'Exit status: 0 listed, 2 could not list them all.',
} as const;

export async function outcomesCommand(args: string[]): Promise<number> {
  const { values, operands, help } = parseFlags(args, USAGE);
  if (help) return print(helpOf(USAGE));
  const target = onlyOperand(operands, USAGE);
  const { attend, interrupted, progressOf } = await import('./attend.ts');
  const [{ outcomes }, { outcomesJson, outcomesText }, { moduleFor }, { plain }, { show }] = await Promise.all([
    import('../api/outcomes.ts'),
    import('../reports/outcomes.ts'),
    import('./targets.ts'),
    import('../reports/plain.ts'),
    import('../diagnosis/show.ts'),
  ]);
  const signal = attend(values);
  const options = {
    ...optionsOf(values),
    partial: values.partial,
    errors: !values.json || values.errors,
    signal,
    onProgress: progressOf(target),
  };
  const { found, warnings } = await outcomes(moduleFor(target), options);
  print(values.json ? outcomesJson(found) : outcomesText(found, show, values.partial ?? false));
  for (const warning of warnings) printError(`powercut: warning: ${plain(warning)}`);
  if (signal.aborted) throw interrupted();
  return 0;
}
