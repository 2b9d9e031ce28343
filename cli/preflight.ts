import { preflight } from '../storage/index.ts';
import type { PreflightReport, Refusal } from '../storage/index.ts';
import { helpOf, onlyOperand, parseFlags } from './flags.ts';
import { exitStatus } from './store/exit-status.ts';

const USAGE = {
  name: 'preflight',
  operands: 'DIR',
  about: 'Says whether a store in DIR would be durable. DIR need not exist yet, and nothing is left behind.',
  flags: {
    json: { help: 'Print the report as one line of JSON.' },
    'waive-durability': { help: 'Admit a filesystem whose flushes promise nothing, if its probes pass.' },
  },
  ending: 'Exit status: 0 admitted, 1 refused, 2 a bad command line.',
};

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
  return exitStatus(async () => {
    const { values, operands, help } = parseFlags(args, USAGE);
    if (help) {
      process.stdout.write(`${helpOf(USAGE)}\n`);
      return 0;
    }
    const report = await preflight(onlyOperand(operands, USAGE), { waiveDurability: values['waive-durability'] });
    process.stdout.write(values.json ? `${JSON.stringify(report)}\n` : render(report));
    return report.admitted ? 0 : 1;
  });
}
