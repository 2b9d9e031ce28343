import { preflight } from '../storage/index.ts';
import type { PreflightReport, Refusal } from '../storage/index.ts';
import { exitStatus } from './store/exit-status.ts';
import { parseSwitches, UsageError } from './store/flags.ts';

const HELP = `Usage: powercut preflight DIR [--json] [--waive-durability]

Says whether a store in DIR would be durable. DIR need not exist yet, and nothing is left behind.

  --json               Print the report as one line of JSON.
  --waive-durability   Admit a filesystem whose flushes promise nothing, if its probes pass.

Exit status: 0 admitted, 1 refused, 2 a bad command line.
`;

function render(report: PreflightReport): string {
  const { dir, admitted, filesystem, mountPoint, mountOptions, profile, probes, refusals, waived, caveat } = report;
  const mark = (good: boolean): string => (good ? '✓' : '✗');
  const explain = ({ code, cause, remedy }: Refusal): string[] => ['', `  ${code}: ${cause}`, `  Remedy: ${remedy}`];
  const lines = [
    `${mark(admitted)} ${dir} is ${admitted ? 'admitted' : 'refused'}${waived.length > 0 ? ', with durability waived' : ''}`,
    '',
    `  Filesystem  ${filesystem}${mountPoint === null ? '' : ` on ${mountPoint} (${mountOptions.join(',')})`}`,
    `  Profile     --fs ${profile}`,
    ...probes.map(({ name, passed }, at) => `  ${at === 0 ? 'Probes' : '      '}      ${mark(passed)} ${name}`),
    ...refusals.flatMap(explain),
    ...waived.flatMap(({ cause }) => ['', `  Waived: ${cause}`]),
    '',
    `  ${caveat}`,
  ];
  return `${lines.join('\n')}\n`;
}

export function preflightCommand(args: string[]): Promise<number> {
  return exitStatus('preflight', async () => {
    const { on, positionals } = parseSwitches(args, ['json', 'waive-durability']);
    if (on.has('help')) {
      process.stdout.write(HELP);
      return 0;
    }
    if (positionals.length !== 1 || !positionals[0]) throw new UsageError('expected: powercut preflight DIR');
    const report = await preflight(positionals[0], { waiveDurability: on.has('waive-durability') });
    process.stdout.write(on.has('json') ? `${JSON.stringify(report)}\n` : render(report));
    return report.admitted ? 0 : 1;
  });
}
