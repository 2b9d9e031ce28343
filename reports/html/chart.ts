import type { Finding } from '../../formats/report.ts';
import { isMishap, LIST, objectOf, rowsOf, type Room, type Row } from '../rows.ts';
import { h, type Html } from './html.ts';

/** A page is about a dozen columns wide, and what went wrong must show without scrolling. */
const COLUMNS: Room = { most: 12, whole: 12, first: 0, last: 2, around: 0 };
const WHOLE_LIST: Room = { ...LIST, most: 2000, whole: 2000 };

/** These begin a stretch of calls. Every other event is a line across the lanes. */
function isOpening(row: Row | undefined): boolean {
  return row?.type === 'apply' || row?.type === 'open' || row?.type === 'follow-up';
}

/** Calls of the stretch that is under way. */
function isWork(row: Row | undefined): boolean {
  return row?.type === 'call' || row?.type === 'folded calls';
}

/** Time runs to the right, and each file has a lane. */
export function timeline(finding: Finding): Html {
  const rows = rowsOf(finding, COLUMNS);
  const columns = rows.filter((row, at) => !(isOpening(row) && isWork(rows[at + 1])));
  const paths = new Set(rows.flatMap((row) => (row.type === 'call' ? [row.path, row.to ?? row.path] : [])));
  const lanes = Array.from(
    paths,
    (path, at) =>
      h`<tr><th scope="row">${laneName(path)}</th>${columns.map((column) => cell(column, path, at === 0))}</tr>`,
  );
  return h`<div class="scroll" tabindex="0"><table class="timeline"><thead><tr><td></td>${headings(rows)}</tr></thead><tbody>${lanes}</tbody></table></div>`;
}

function laneName(path: string): Html {
  const at = path.lastIndexOf('/') + 1;
  return h`${at > 0 && h`<small>${path.slice(0, at)}</small>`}${path === '.' ? '. (the directory)' : path.slice(at)}`;
}

function headings(rows: readonly Row[]): Html[] {
  return rows.flatMap((row, at) => {
    if (isWork(row))
      return isWork(rows[at - 1]) || isOpening(rows[at - 1]) ? [] : [h`<td colspan="${workFrom(rows, at)}"></td>`];
    const span = isOpening(row) ? Math.max(1, workFrom(rows, at + 1)) : 1;
    const { type, text } = row as Row & { text: string };
    return [h`<th scope="col" colspan="${span}" class="${type}"><span title="${text}">${text}</span></th>`];
  });
}

function workFrom(rows: readonly Row[], start: number): number {
  let end = start;
  while (isWork(rows[end])) end++;
  return end - start;
}

function cell(row: Row, lane: string, isFirst: boolean): Html {
  if (row.type === 'folded calls') return h`<td class="line fold">${isFirst && h`<small>${row.text}</small>`}</td>`;
  if (row.type !== 'call') return h`<td class="${isOpening(row) ? '' : `line ${row.type}`}"></td>`;
  if (row.path !== lane && row.to !== lane) return h`<td></td>`;
  const { call, path, to, detail, fate, site } = row;
  const title = `${call} ${objectOf(row)}${site ? ` at ${site}` : ''}`;
  const side = to && to !== path ? (to === lane ? 'to here' : 'from here') : detail;
  return h`<td><span class="call ${fate}" title="${title}"><b>${call}</b>${side && h`<small>${side}</small>`}${fate && h`<em>${fate}</em>`}</span></td>`;
}

/** Every step, with its place in the subject's code. */
export function stepList(finding: Finding): Html {
  const rows = rowsOf(finding, WHOLE_LIST).map((row) =>
    row.type === 'call'
      ? h`<tr class="${isMishap(row.fate) && 'failure'}"><td class="name">${row.call}</td><td>${objectOf(row)}</td><td class="fate">${row.fate}</td><td>${row.site}</td></tr>`
      : h`<tr><th colspan="4" class="${row.type}">${row.text}</th></tr>`,
  );
  return h`<div class="scroll"><table class="steps">${rows}</table></div>`;
}
