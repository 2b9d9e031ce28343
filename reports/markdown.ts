import type { Finding, Report } from '../formats/report.ts';
import { counted, plain, plainLines } from './plain.ts';
import { storyLines } from './text.ts';
import {
  coverageOf,
  notesOf,
  recipeOf,
  replayCommand,
  titleOf,
  toldFindings,
  verdictOf,
  type Labelled,
  type Result,
} from './wording.ts';

const MOST_ENTRIES = 20;

/** A run as Markdown, to paste into a bug report. */
export function markdown(results: readonly Result[]): string {
  const blocks = results.flatMap((result) => {
    if (!('report' in result))
      return [`## ${escaped(result.scenario)}: could not be checked`, fenced([plainLines(result.error)])];
    const { report } = result;
    return [
      `## ${escaped(verdictOf(report).text)}`,
      list(coverageOf(report)),
      ...toldFindings(report).flatMap((finding) => findingBlocks(report, finding)),
    ];
  });
  return `${[...blocks, 'Checked by powercut, on a simulated disk.'].filter(Boolean).join('\n\n')}\n`;
}

function findingBlocks(report: Report, finding: Finding): string[] {
  const where = (isReached: boolean | null, label: string): Labelled[] => {
    const names = Object.keys(finding.profiles).filter((name) => finding.profiles[name] === isReached);
    return names.length > 0 ? [[label, names.join(', ')]] : [];
  };
  const entries = finding.disk.slice(0, MOST_ENTRIES).map(({ path, kind, size, preview }) =>
    plain(
      {
        directory: `${path}/`,
        symlink: `${path} → ${preview}`,
        file: `${path}  (${counted(size, 'byte')})  ${preview}`,
      }[kind],
    ),
  );
  if (finding.disk.length > MOST_ENTRIES) entries.push('…');
  const [recipe, replay] = [recipeOf(finding), replayCommand(finding)];
  return [
    `### ${escaped(titleOf(report, finding))}`,
    fenced(storyLines(finding)),
    list([
      ...where(true, 'Possible on'),
      ...where(false, 'Not possible on'),
      ...where(null, 'Not settled on'),
      ...notesOf(report, finding),
      ['Fix', finding.fix],
      ...(recipe ? [['Recipe', recipe] as const] : []),
    ]),
    ...(entries.length > 0 ? ['The disk after the crash:', fenced(entries)] : ['The disk is empty after the crash.']),
    ...(replay ? ['To replay it:', fenced([replay], 'sh')] : []),
  ];
}

function list(items: readonly Labelled[]): string {
  return items.map(([label, text]) => `- **${label}:** ${escaped(text)}`).join('\n');
}

/** Never at the start of a line, so only inline syntax matters. */
function escaped(text: string): string {
  return plain(text).replaceAll(/[\\`*_[\]<>|~&$#@]|:(?=\/\/)|(?<=www)\./g, '\\$&');
}

function fenced(lines: readonly string[], language = 'text'): string {
  const text = lines.join('\n');
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2) + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}
