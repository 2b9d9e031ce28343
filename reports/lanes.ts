/** The history of several processes as text: time runs down, and each process has a column. */
import type { Finding } from '../formats/report.ts';
import { isMishap, objectOf, rowsOf, type Room, type Row } from './rows.ts';

/** Which process came when is the whole story, so little is folded. */
export const LANES: Room = { whole: 80, most: 80, first: 30, last: 30, around: 1 };

const WIDEST_COLUMN = 48;
const GAP = 3;
/** A whole one in a temporary name would push the columns apart. */
const UUID = /([\da-f]{8})(?:-[\da-f]{4}){3}-[\da-f]{12}/g;

/** The processes that take part, counted from 1. None if the history has only one. */
export function processesIn({ history }: Finding): number[] {
  return [...new Set(history.flatMap(({ process }) => process ?? []))].sort((a, b) => a - b);
}

export function laneLines(finding: Finding, paint: (style: 'dim' | 'red' | 'green', text: string) => string): string[] {
  const rows = rowsOf(finding, LANES);
  const callWidth = Math.max(0, ...rows.map((row) => (row.type === 'call' ? row.call.length : 0)));
  const textOf = (row: Row): string => {
    if (row.type === 'crash' || row.type === 'killed') return `── ${row.text} ──`;
    if (row.type !== 'call') return row.text;
    const object = objectOf(row).replaceAll(UUID, '$1…');
    return `  ${row.call.padEnd(callWidth)}  ${object}${isMishap(row.fate) ? `  ${row.fate.toUpperCase()}` : ''}`;
  };

  const starts = new Map<number | undefined, number>();
  let heading = '';
  for (const process of processesIn(finding)) {
    const title = `process ${process}`;
    const widths = rows.filter((row) => row.process === process).map((row) => textOf(row).length);
    starts.set(process, heading.length);
    heading += title.padEnd(Math.max(title.length, ...widths.filter((width) => width <= WIDEST_COLUMN)) + GAP);
  }

  const lines = rows.map((row) => {
    const [indent, text] = [' '.repeat(starts.get(row.process) ?? 0), textOf(row)];
    const style = styleOf(row);
    const site = row.type === 'call' && row.site;
    const padding = ' '.repeat(Math.max(GAP, heading.length - indent.length - text.length));
    return indent + (style ? paint(style, text) : text) + (site ? padding + paint('dim', site) : '');
  });
  return [paint('dim', heading.trimEnd()), ...lines];
}

function styleOf(row: Row): 'dim' | 'red' | 'green' | undefined {
  if (row.type === 'call') return isMishap(row.fate) ? 'red' : undefined;
  if (row.type === 'crash' || row.type === 'killed') return 'red';
  if (row.type === 'acknowledged') return 'green';
  return row.type === 'wait' || row.type === 'fold' || row.type === 'folded calls' ? 'dim' : undefined;
}
