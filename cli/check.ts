import { CHECK_FLAGS } from './check-flags.ts';
import { helpOf, parseFlags } from './flags.ts';
import { print } from './streams.ts';

const USAGE = {
  name: 'check',
  operands: '[FILE-OR-BUILT-IN...]',
  about: `Checks each scenario through the states that faults can leave. A folder, by default the working directory,
stands for every *.crash.{ts,mts,cts,js,mjs,cjs} below it. A flag overrides the scenario's own option.`,
  flags: { ...CHECK_FLAGS, list: { help: 'List the built-in scenarios' } },
} as const;

export async function checkCommand(args: string[]): Promise<number> {
  const { values, operands, help } = parseFlags(args, USAGE);
  if (help) return print(helpOf(USAGE));
  if (values.list) {
    const names = await (await import('../scenarios/built-ins.ts')).builtInNames();
    return print(values.json ? JSON.stringify(names) : names.join('\n'));
  }
  const { checkAll } = await import('./check-all.ts');
  return checkAll((await import('./targets.ts')).targetsOf(operands), values);
}
