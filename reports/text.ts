import type { Finding, Report } from '../formats/report.ts';
import { laneLines, processesIn } from './lanes.ts';
import { plain } from './plain.ts';
import { isMishap, LIST, objectOf, rowsOf, type Row } from './rows.ts';
import {
  coverageOf,
  expectedOf,
  markOf,
  notesOf,
  recipeOf,
  replayCommand,
  titleOf,
  toldFindings,
  verdictOf,
} from './wording.ts';

const WIDEST_OBJECT = 64;
const WIDEST_STATES = 100;

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 } as const;
const MARK_COLOURS = { '✓': 'green', '✗': 'red', '!': 'yellow', '?': 'dim' } as const;

type Paint = (style: keyof typeof CODES, text: string) => string;

const unpainted: Paint = (_, text) => text;
const painted: Paint = (style, text) => `\x1b[${CODES[style]}m${text}\x1b[0m`;

export function reportText(report: Report, { colour = false }: { colour?: boolean } = {}): string {
  const paint = colour ? painted : unpainted;
  return [
    ...toldFindings(report).map((finding) => findingText(report, finding, paint)),
    closingText(report, paint),
  ].join('\n\n');
}

export function findingText(report: Report, finding: Finding, paint = unpainted): string {
  const marks = Object.entries(finding.profiles).map(([name, isReached]) => {
    const mark = markOf(isReached);
    return `${plain(name)} ${paint(MARK_COLOURS[mark], mark)}`;
  });
  const [recipe, replay] = [recipeOf(finding), replayCommand(finding)];
  return [
    `${finding.accepted ? paint('yellow', '○') : paint('red', '✗')} ${paint('bold', titleOf(report, finding))}        ${marks.join('  ')}`.trimEnd(),
    '',
    ...storyLines(finding, paint).map((line) => `  ${line}`),
    '',
    ...notesOf(report, finding).map(([label, text]) => `  ${label}: ${text}`),
    `  ${paint('bold', 'Fix:')} ${plain(finding.fix)}`,
    ...(recipe ? [`  ${paint('bold', 'Recipe:')} ${recipe}`] : []),
    ...(replay ? [`  ${paint('bold', 'Replay:')} ${replay}`] : []),
  ].join('\n');
}

export function closingText(report: Report, paint = unpainted): string {
  const { mark, text } = verdictOf(report);
  return [
    `${paint(MARK_COLOURS[mark], mark)} ${paint('bold', text)}`,
    ...coverageOf(report).map(
      ([label, line]) =>
        `  ${paint(label === 'Warning' || label === 'Unexplored' ? 'yellow' : 'dim', label.padEnd(8))} ${line}`,
    ),
  ].join('\n');
}

/** The history, and then what was expected against what was read. */
export function storyLines(finding: Finding, paint = unpainted): string[] {
  if (processesIn(finding).length > 0) return [...laneLines(finding, paint), ...stateLines(finding)];
  const rows = rowsOf(finding, LIST);
  const calls = rows.filter((row) => row.type === 'call');
  const widest = (texts: string[]): number =>
    Math.max(0, ...texts.map(({ length }) => length).filter((it) => it <= WIDEST_OBJECT));
  const [callWidth, objectWidth] = [widest(calls.map(({ call }) => call)), widest(calls.map(objectOf))];

  const line = (row: Row): string => {
    if (row.type === 'fold') return paint('dim', row.text);
    if (row.type === 'folded calls') return `  ${paint('dim', row.text)}`;
    if (row.type === 'crash') return paint('red', `── ${row.text} ──`);
    if (row.type !== 'call') return row.type === 'acknowledged' ? paint('green', row.text) : row.text;
    const { call, fate, site, isKey } = row;
    const word = isMishap(fate) ? fate.toUpperCase() : (fate ?? '');
    const shownFate = (word && paint(isMishap(fate) ? 'red' : 'dim', word)) + ' '.repeat(8 - word.length);
    return `  ${call.padEnd(callWidth)}  ${objectOf(row).padEnd(objectWidth)}    ${shownFate}${(isKey && site) || ''}`.trimEnd();
  };
  return [...rows.map(line), ...stateLines(finding)];
}

function stateLines(finding: Finding): string[] {
  const [expected, actual] = [expectedOf(finding), plain(finding.actual)];
  const oneLine = `expected ${expected.join(' or ')}, ${finding.threw ? 'but' : 'read'} ${actual}`;
  if (oneLine.length <= WIDEST_STATES) return [oneLine];
  return [
    ...expected.map((state, at) => `${at === 0 ? 'expected' : '      or'} ${state}`),
    `${finding.threw ? '     but' : '    read'} ${actual}`,
  ];
}
