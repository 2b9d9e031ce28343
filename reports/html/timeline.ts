import type { Finding } from '../../histories/report.ts';
import { isMishap, objectOf, rowsOf, type Row } from '../rows.ts';
import { h, type Html } from './html.ts';

const MOST_COLUMNS = 48;
const MOST_LISTED = 2000;

/** These begin a stretch of calls. Every other event is a line across the lanes. */
function isOpening(row: Row | undefined): boolean {
  return row?.type === 'apply' || row?.type === 'open' || row?.type === 'follow-up';
}

/** Time runs to the right, and each file has a lane. */
export function timeline(finding: Finding): Html {
  const rows = rowsOf(finding, MOST_COLUMNS);
  const columns = rows.filter((row, at) => !(isOpening(row) && rows[at + 1]?.type === 'call'));
  const paths = new Set(rows.flatMap((row) => (row.type === 'call' ? [row.path, row.to ?? row.path] : [])));
  const lanes = Array.from(
    paths,
    (path) =>
      h`<tr><th scope="row">${path === '.' ? '. (the directory)' : path}</th>${columns.map((column) => cell(column, path))}</tr>`,
  );
  return h`<div class="scroll" tabindex="0"><table class="timeline"><thead><tr><td></td>${headings(rows)}</tr></thead><tbody>${lanes}</tbody></table></div>`;
}

function headings(rows: readonly Row[]): Html[] {
  return rows.flatMap((row, at) => {
    const isFirstCall = row.type === 'call' && rows[at - 1]?.type !== 'call' && !isOpening(rows[at - 1]);
    if (row.type === 'call' && !isFirstCall) return [];
    let end = at + 1;
    while ((isFirstCall || isOpening(row)) && rows[end]?.type === 'call') end++;
    if (row.type === 'call') return [h`<td colspan="${end - at}"></td>`];
    const span = Math.max(1, end - at - 1);
    return [h`<th scope="col" colspan="${span}" class="${row.type}"><span title="${row.text}">${row.text}</span></th>`];
  });
}

function cell(row: Row, lane: string): Html {
  if (row.type !== 'call') return h`<td class="${isOpening(row) ? '' : `line ${row.type}`}"></td>`;
  if (row.path !== lane && row.to !== lane) return h`<td></td>`;
  const { call, path, to, detail, fate, site } = row;
  const title = `${call} ${objectOf(row)}${site ? ` at ${site}` : ''}`;
  const side = to && to !== path ? (to === lane ? 'to here' : 'from here') : detail;
  return h`<td><span class="call ${fate}" title="${title}"><b>${call}</b>${side && h`<small>${side}</small>`}${fate && h`<em>${fate}</em>`}</span></td>`;
}

/** Every step, with its place in the subject's code. */
export function stepList(finding: Finding): Html {
  const rows = rowsOf(finding, MOST_LISTED).map((row) =>
    row.type === 'call'
      ? h`<tr class="${isMishap(row.fate) && 'mishap'}"><td class="name">${row.call}</td><td>${objectOf(row)}</td><td class="fate">${row.fate}</td><td>${row.site}</td></tr>`
      : h`<tr><th colspan="4" class="${row.type}">${row.text}</th></tr>`,
  );
  return h`<div class="scroll"><table class="steps">${rows}</table></div>`;
}
