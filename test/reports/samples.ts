import type { Finding, Report, Step } from '../../formats/report.ts';

export const HOSTILE = '<img src=x onerror=alert(1)>"\'&\x1b[2J\r\n\u202e```$(id)|*_[a](b)]]>\ud800';

export function finding(changes: Partial<Finding> = {}): Finding {
  return {
    id: 'abc123',
    cause: changes.id ?? 'abc123',
    kind: 'lost',
    fault: 'power',
    faults: ['power'],
    summary: 'an acknowledged write is lost after a power cut',
    history: [
      { type: 'open', text: '' },
      { type: 'apply', text: '"dark"' },
      { type: 'call', call: 'write', path: 's.tmp', detail: '6 bytes', fate: 'kept', site: 'save.js:1' },
      { type: 'call', call: 'rename', path: 's.tmp', to: 's', fate: 'lost', site: 'save.js:2' },
      { type: 'acknowledged', text: '"dark"' },
      { type: 'crash', text: 'power cut' },
    ],
    expected: ['"dark"'],
    actual: '"light"',
    threw: false,
    difference: null,
    symptoms: [],
    disk: [{ path: 's', kind: 'file', size: 5, preview: '"light"' }],
    profiles: { ext4: true, xfs: false },
    pattern: 'missing flush',
    explanation: null,
    stack: [],
    fix: 'fsync the directory.',
    recipe: null,
    flushes: [],
    replay: '.powercut/s-lost.json',
    ...changes,
  };
}

export function report(findings: Finding[], changes: Partial<Report> = {}): Report {
  return {
    scenario: 's',
    verdict: findings.length > 0 ? 'fail' : 'pass',
    exhaustive: true,
    bound: null,
    states: 1200,
    recoveries: 3,
    failingStates: findings.length,
    workloads: 1,
    operations: 2,
    injected: { power: 1200 },
    fs: 'posix',
    depth: 1,
    promise: 'durable',
    seed: 1,
    freshModules: false,
    warnings: [],
    unexplored: [],
    findings,
    ...changes,
  };
}

/** A thousand appends, of which one is torn. */
export const longHistory = Array.from({ length: 1000 }, (_, n): Step[] => [
  { type: 'apply', text: String(n) },
  {
    type: 'call',
    call: 'write',
    path: 'log',
    detail: `8 bytes at ${8 * n}`,
    fate: n === 500 ? 'torn' : 'kept',
    site: 'log.js:9',
  },
  { type: 'acknowledged', text: String(n) },
])
  .flat()
  .concat({ type: 'crash', text: 'power cut' });

/** The same hostile text wherever a subject can put any. */
export const hostileReport = report(
  [
    finding({
      history: [
        { type: 'apply', text: HOSTILE },
        {
          type: 'call',
          call: 'rename',
          path: HOSTILE,
          to: `${HOSTILE}2`,
          detail: HOSTILE,
          site: HOSTILE,
          fate: 'lost',
        },
        { type: 'failed', text: HOSTILE },
        { type: 'crash', text: HOSTILE },
      ],
      expected: [HOSTILE],
      actual: HOSTILE,
      difference: HOSTILE,
      symptoms: [{ symptom: 'empty', path: HOSTILE }],
      disk: [{ path: HOSTILE, kind: 'symlink', size: 0, preview: HOSTILE }],
      fix: HOSTILE,
      explanation: HOSTILE,
      stack: [HOSTILE, HOSTILE],
      replay: HOSTILE,
    }),
  ],
  { scenario: HOSTILE, fs: HOSTILE, warnings: [HOSTILE] },
);
