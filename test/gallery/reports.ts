import { check } from '../../index.ts';
import { rowsOf } from './tables.ts';

/** The rows of docs/gallery.md, by the name of their scenario. */
export const REPORTS = new Map(
  rowsOf('gallery.md', 'Report').map(({ Report, Faults }) => {
    const [, name, url] = /^\[(.*)\]\((.*)\)$/.exec(Report);
    return [name, { url, faults: Faults }];
  }),
);

/** The kinds, patterns and symptoms of each scenario's findings. */
const FINDINGS = {
  'write-file-atomic': ['lost', 'missing flush', ''],
  xum: ['unrecoverable', 'short write ignored', 'truncated'],
  lowdb: ['lost, unrecoverable', 'missing flush', 'zeros'],
  'node-persist': ['lost, unrecoverable', 'missing flush, overwrite in place', 'empty'],
  'fs-extra': ['unrecoverable', 'unlink before rename', 'missing'],
  nedb: ['lost', 'torn tail kept', ''],
  'node-red-in-place': ['partial', 'overwrite in place', 'empty'],
  'node-red-rename': ['lost, partial, unrecoverable', 'missing flush', 'empty, zeros'],
  vscode: ['partial', 'overwrite in place', 'empty'],
  'nylas-mail': ['unrecoverable', 'missing flush', 'zeros'],
  redis: ['lost, partial', 'error ignored', 'zeros'],
  pglite: ['unrecoverable', 'half-made start', 'empty'],
  pebble: ['lost', 'missing flush', ''],
  'hermes-agent': ['partial', 'error ignored', ''],
  'camunda-modeler': ['lost', 'unsaved at exit', ''],
  pm2: ['partial', 'unsafe shutdown', ''],
  eliza: ['unrecoverable', 'pid reused', ''],
  streamroller: ['lost', 'late restart', ''],
  wmux: ['unrecoverable', 'unlink before rename', 'missing'],
};

const listed = (values: string[]) => [...new Set(values)].sort().join(', ');

/** What is expected of a report and of its twin, and what checking the files in `folder` gives. */
export async function claimedAndFound(name, folder) {
  // Its timers can come between its calls in more orders than a test has time for.
  const hasTimers = name === 'node-persist';
  // It reads its file through a stream, which yields to the loop between lines while a call is pending.
  const warnings = name === 'nedb' ? ['Recovery can do its work in many orders'] : [];
  const run = (file) =>
    check(new URL(`${file}.mjs`, folder), { out: false, ...(hasTimers ? { states: 600 } : { budget: 600 }) });
  const [{ findings, injected, freshModules }, twin] = [await run(name), await run(`${name}.fixed`)];
  const { faults } = REPORTS.get(name);
  const claimed = {
    row: [faults, ...FINDINGS[name]],
    isReal: true,
    freshModules: true,
    twin: { faults, verdict: 'pass', exhaustive: !hasTimers, warnings },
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
      warnings: twin.warnings.map((text) => text.split('. ')[0]),
    },
  };
  return { claimed, found };
}
