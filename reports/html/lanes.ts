import type { Finding } from '../../formats/report.ts';
import { LANES, processesIn } from '../lanes.ts';
import { objectOf, rowsOf, type Row } from '../rows.ts';
import { h, type Html } from './html.ts';

/** Time runs down, and each process has a lane. What concerns them all goes across. */
export function processLanes(finding: Finding): Html {
  const processes = processesIn(finding);
  const rows = rowsOf(finding, LANES).map((row) => {
    const cells =
      row.process === undefined
        ? h`<td colspan="${processes.length}" class="across">${step(row)}</td>`
        : processes.map((process) => h`<td>${process === row.process && step(row)}</td>`);
    return h`<tr>${cells}<td class="site">${row.type === 'call' && row.site}</td></tr>`;
  });
  const headings = processes.map((process) => h`<th scope="col">process ${process}</th>`);
  return h`<div class="scroll" tabindex="0"><table class="lanes"><thead><tr>${headings}<td></td></tr></thead><tbody>${rows}</tbody></table></div>`;
}

function step(row: Row): Html {
  if (row.type !== 'call') return h`<span class="event ${row.type}">${row.text}</span>`;
  return h`<span class="call ${row.fate}"><b>${row.call}</b> ${objectOf(row)}${row.fate && h` <em>${row.fate}</em>`}</span>`;
}
