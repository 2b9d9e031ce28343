import type { DiskEntry, Finding, Report } from '../../formats/report.ts';
import { processesIn } from '../lanes.ts';
import { counted } from '../plain.ts';
import {
  coverageOf,
  expectedOf,
  markOf,
  notesOf,
  recipeOf,
  replayCommand,
  toldFindings,
  verdictOf,
  type Labelled,
} from '../wording.ts';
import { h, Html } from './html.ts';
import { processLanes } from './lanes.ts';
import { STYLE } from './style.ts';
import { stepList, timeline } from './chart.ts';

const MEANINGS = { '✗': 'can do this', '✓': 'cannot do this', '?': 'was not settled by a short search' } as const;

/** One page for a run. It has no script, and loads nothing. */
export function htmlPage(reports: readonly Report[]): string {
  const failing = reports.filter(({ findings }) => findings.length > 0);
  const all = failing.flatMap((report) =>
    toldFindings(report).map((finding) => ({ scenario: report.scenario, finding })),
  );
  const anchors = new Map(all.map(({ finding }, at) => [finding, `finding-${at + 1}`]));
  const links = all.map(
    ({ scenario, finding }) => h`<li><a href="#${anchors.get(finding)}">${scenario}: ${finding.summary}</a></li>`,
  );
  const sections = [...failing, ...reports.filter((report) => !failing.includes(report))].map(
    (report) => h`${toldFindings(report).map((finding) => article(report, finding, anchors.get(finding) ?? ''))}
<section class="coverage"><h2>${verdictOf(report).mark} ${verdictOf(report).text}</h2>${terms(coverageOf(report))}</section>`,
  );
  return h`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>powercut: ${counted(all.length, 'finding')}</title>
<style>${new Html(STYLE)}</style>
</head>
<body>
<header><h1>powercut <span>${counted(all.length, 'finding')}</span></h1>${all.length > 1 && h`<nav><ol>${links}</ol></nav>`}</header>
<main>${sections}</main>
</body>
</html>
`.source;
}

function article(report: Report, finding: Finding, anchor: string): Html {
  const { kind, id, accepted, summary, threw, actual, fix } = finding;
  const profiles = Object.entries(finding.profiles).map(([name, isReached]) => {
    const mark = markOf(isReached);
    return h`<li class="${isReached === true && 'reached'}" title="${name} ${finding.withLargerData?.includes(name) ? 'can do this with larger data' : MEANINGS[mark]}">${name} ${mark}</li>`;
  });
  const [recipe, replay] = [recipeOf(finding), replayCommand(finding)];
  return h`
<article id="${anchor}">
<div class="top"><p>${report.scenario} · ${kind} · ${id}${accepted && ' · accepted by the baseline'}</p><ul class="profiles">${profiles}</ul></div>
<h2>${summary.replace(/^./, (first) => first.toUpperCase())}</h2>
${processesIn(finding).length > 0 ? processLanes(finding) : timeline(finding)}
<div class="pair">
<div class="state expected"><h3>Expected</h3>${expectedOf(finding).map((state, at) => h`<p>${at > 0 && h`<i>or</i> `}<code>${state}</code></p>`)}</div>
<div class="state actual"><h3>${threw ? 'Actual' : 'Read'}</h3><p><code>${actual}</code></p></div>
</div>
${terms(notesOf(report, finding))}
<div class="fix"><h3>Fix</h3><p>${fix}</p>${recipe && h`<p>Recipe: ${recipe}</p>`}${replay && h`<p><code class="command">${replay}</code></p>`}</div>
<h3>The disk after the crash</h3>
${tree(finding)}
<details><summary>Every call, with its place in the code</summary>${stepList(finding)}</details>
</article>`;
}

function terms(items: readonly Labelled[]): Html | false {
  return items.length > 0 && h`<dl>${items.map(([label, text]) => h`<dt>${label}</dt><dd>${text}</dd>`)}</dl>`;
}

function tree({ disk, symptoms }: Finding): Html {
  const badges = (path: string): Html[] =>
    symptoms.filter((it) => it.path === path).map(({ symptom }) => h` <em>${symptom}</em>`);
  const entry = ({ path, kind, size, preview }: DiskEntry): Html => {
    const names = path.split('/');
    return h`<tr><td style="padding-left:${names.length * 1.25 - 1.25}em">${names.at(-1)}${kind === 'directory' && '/'}${badges(path)}</td><td class="size">${kind === 'file' && counted(size, 'byte')}</td><td class="preview">${kind === 'symlink' && '→ '}${preview}</td></tr>`;
  };
  const missing = symptoms
    .filter(({ symptom }) => symptom === 'missing')
    .map(({ path }) => h`<tr><td colspan="3"><s>${path}</s>${badges(path)}</td></tr>`);
  if (disk.length + missing.length === 0) return h`<p>Nothing is left.</p>`;
  return h`<div class="scroll"><table class="tree">${disk.map(entry)}${missing}</table></div>`;
}
