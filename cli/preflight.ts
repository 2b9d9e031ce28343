import { CannotCheck } from '../base/cannot-check.ts';
import { sizeText, UNDURABLE } from '../storage/admission/refusals.ts';
import { preflight } from '../storage/index.ts';
import type { PreflightReport } from '../storage/index.ts';
import { helpOf, onlyOperand, parseFlags } from './flags.ts';
import { exitStatus } from './store/exit-status.ts';
import { WAIVER_FLAGS, waiversOf } from './store/waivers.ts';

const USAGE = {
  name: 'preflight',
  operands: 'DIR',
  about: 'Says whether data in DIR would be durable. DIR need not exist yet, and nothing is left behind.',
  flags: {
    json: { help: 'Print the report as one line of JSON.' },
    'min-free': { value: 'SIZE', help: 'Refuse unless this much is free, such as 500M or 2G.' },
    ...WAIVER_FLAGS,
  },
  ending: 'Exit status: 0 admitted, 1 refused, 2 a bad command line.',
};

/** As `df` and `truncate` read sizes: M, Mi and MiB are powers of 1,024, and MB is one of 1,000. */
function parseSize(text: string): number {
  const [, number, prefix, unit] = /^(\d+(?:\.\d+)?) ?(?:([kmgtp])(ib?|b)?|b)?$/.exec(text.trim().toLowerCase()) ?? [];
  const power = prefix ? 1 + 'kmgtp'.indexOf(prefix) : 0;
  const bytes = Math.ceil(Number(number) * (unit === 'b' ? 1000 : 1024) ** power);
  if (Number.isNaN(bytes))
    throw new CannotCheck(`--min-free ${text} is not a size.`, 'Write it as 500M, 2G, or a number of bytes.');
  return Math.min(bytes, Number.MAX_SAFE_INTEGER);
}

function render(report: PreflightReport): string {
  const { dir, admitted, filesystem, mountPoint, mountOptions, profile, probes, refusals, waived, caveat } = report;
  const mark = (good: boolean): string => (good ? '✓' : '✗');
  const explain = (heading: string, cause: string, remedy: string): string[] => [
    '',
    `  ${heading}: ${cause}`,
    `  Remedy: ${remedy}`,
  ];
  const codes = waived.map(({ code }) => code);
  const what = codes.every((code) => UNDURABLE.some((known) => known === code)) ? 'durability' : codes.join(', ');
  const lines = [
    `${mark(admitted)} ${dir} is ${admitted ? 'admitted' : 'refused'}${waived.length > 0 ? `, with ${what} waived` : ''}`,
    '',
    `  Filesystem  ${filesystem}${mountPoint === null ? '' : ` on ${mountPoint} (${mountOptions.join(',')})`}`,
    `  Profile     --fs ${profile}`,
    `  Free        ${report.freeBytes === null ? 'unknown' : sizeText(report.freeBytes)}`,
    ...probes.map(({ name, passed }, at) => `  ${at === 0 ? 'Probes' : '      '}      ${mark(passed)} ${name}`),
    ...refusals.flatMap(({ code, cause, remedy }) => explain(code, cause, remedy)),
    ...waived.flatMap(({ cause }) => ['', `  Waived: ${cause}`]),
    ...report.warnings.flatMap(({ cause, remedy }) => explain('Warning', cause, remedy)),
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
    const minFree = parseSize(values['min-free'] ?? '0');
    const report = await preflight(onlyOperand(operands, USAGE), { ...waiversOf(values), minFree });
    process.stdout.write(values.json ? `${JSON.stringify(report)}\n` : render(report));
    return report.admitted ? 0 : 1;
  });
}
