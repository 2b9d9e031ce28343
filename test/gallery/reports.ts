import { check } from '../../index.ts';
import { rowsOf } from './tables.ts';

/** The rows of docs/gallery.md, by the name of their scenario. */
export const REPORTS = new Map(
  rowsOf('gallery.md', 'Scenario').map((row) => [/^\[(.*)\.mjs\]/.exec(row.Scenario)[1], row]),
);

const listed = (values: string[]) => [...new Set(values)].sort().join(', ');

/** What the table says of a report and of its twin, and what checking the files in `folder` gives. */
export async function claimedAndFound(name, folder) {
  // Its timers can come between its calls in more orders than a test has time for.
  const hasTimers = name === 'node-persist';
  const run = (file) =>
    check(new URL(`${file}.mjs`, folder), { out: false, ...(hasTimers ? { states: 600 } : { budget: 600 }) });
  const [{ findings, injected, freshModules }, twin] = [await run(name), await run(`${name}.fixed`)];
  const { Faults, Findings, Patterns, Symptoms } = REPORTS.get(name);
  const claimed = {
    row: [Faults, Findings, Patterns, Symptoms],
    isReal: true,
    freshModules: true,
    twin: { faults: Faults, verdict: 'pass', exhaustive: !hasTimers, warnings: [] },
  };
  const found = {
    row: [
      Object.keys(injected),
      findings.map(({ kind }) => kind),
      findings.map(({ pattern }) => pattern),
      findings.flatMap(({ symptoms }) => symptoms.map(({ symptom }) => symptom)),
    ].map(listed),
    isReal: findings.every(({ profiles }) => Object.values(profiles).includes(true)),
    freshModules,
    twin: {
      faults: listed(Object.keys(twin.injected)),
      verdict: twin.verdict,
      exhaustive: twin.exhaustive,
      warnings: twin.warnings,
    },
  };
  return { claimed, found };
}
