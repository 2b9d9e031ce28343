import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { htmlPage } from '../../reports/html/page.ts';
import { junitXml } from '../../reports/junit.ts';
import { markdown } from '../../reports/markdown.ts';
import { outcomesJson } from '../../reports/outcomes.ts';
import { shellWord } from '../../reports/plain.ts';
import { findingText, reportText } from '../../reports/text.ts';
import { needs } from '../needs.ts';
import { finding, HOSTILE, hostileReport, longHistory, report } from './samples.ts';

const told = (changes: Parameters<typeof finding>[0]) => `\n${findingText(report([]), finding(changes))}`;

test('a long history is folded around what went wrong', () => {
  expect(told({ history: longHistory })).toMatchInlineSnapshot(`
    "
    ✗ s: an acknowledged write is lost after a power cut        ext4 ✗  xfs ✓

      … 500 operations, 500 calls
      apply(500)
        write  log (8 bytes at 4000)    TORN    log.js:9
      acknowledged
      … 498 operations, 498 calls
      apply(999)
        write  log (8 bytes at 7992)    kept
      acknowledged
      ── power cut ──
      expected "dark", read "light"

      Fix: fsync the directory.
      Replay: powercut replay .powercut/s-lost.json"
  `);
});

test('among a thousand lost writes, the one torn stays in view and the rest are counted', () => {
  const history = longHistory.map((step) =>
    step.type === 'call' && step.fate === 'kept' ? { ...step, fate: 'lost' as const } : step,
  );
  const text = told({ history });
  expect(text).toMatch(/at 4000\) +TORN/);
  const folded = Array.from(text.matchAll(/\((\d+) lost\)/g), ([, count]) => Number(count)).reduce((a, b) => a + b);
  expect(folded + text.match(/LOST/g)!.length).toBe(999);
  expect(text.split('\n').length).toBeLessThan(70);
});

test('overlapping operations, a second crash, an error, and only posix', () => {
  const text = told({
    history: [
      { type: 'apply', text: '1' },
      { type: 'apply', text: '2' },
      { type: 'call', call: 'fsync', path: 'log', detail: 'EIO', fate: 'failed', site: 'log.js:4' },
      { type: 'failed', text: 'EIO' },
      { type: 'acknowledged', text: '1' },
      { type: 'crash', text: 'kill' },
      { type: 'open', text: '' },
      { type: 'recovered', text: 'the state is right' },
      { type: 'follow-up', text: '2' },
    ],
    expected: ['[1]', '[1, 2]'],
    actual: 'open threw Error: bad record',
    threw: true,
    symptoms: [{ symptom: 'zeros', path: 'log' }],
    profiles: { ext4: false, xfs: false },
    replay: "my out/it's.json",
  });
  expect(text).toMatchInlineSnapshot(`
    "
    ✗ s: an acknowledged write is lost after a power cut        ext4 ✓  xfs ✓

      apply(1)
      apply(2)
        fsync  log (EIO)    FAILED  log.js:4
      failed: EIO
      acknowledged 1
      ── kill ──
      reopen
      recovered: the state is right
      apply(2), then reopen
      expected [1] or [1, 2], but open threw Error: bad record

      Symptoms: log holds zeros
      Filesystems: only the posix profile reaches this; no real filesystem does with these operations.
      Fix: fsync the directory.
      Replay: powercut replay 'my out/it'\\''s.json'"
  `);
  expect(told({ profiles: { ext4: false, xfs: null } })).toContain('only the posix profile is known to reach this');
});

test('a pass says what it covered, and which bound it reached', () => {
  const bounded = report([], {
    exhaustive: false,
    bound: { reason: 'budget', departures: 2 },
    workloads: 20,
    symptom: 'empty',
    warnings: ['eio never applied.'],
    spareFlushes: [{ type: 'call', call: 'fsync', path: 'log', site: 'log.js:4' }],
  });
  expect(`\n${reportText(bounded)}`).toMatchInlineSnapshot(`
    "
    ✓ s: passed, but the search was not exhaustive
      Covered  2 operations in 20 workloads, 1,200 crash states, 3 recoveries
      Faults   power in 1,200 states
      Model    profile posix, depth 1, promise durable, seed 1, modules loaded once
      Search   not exhaustive: the time ran out. Each cut with no I/O fault was covered to 2 departures from all kept and all lost. Only failures with the symptom "empty" count. To go further, raise --budget SECONDS, or use fewer operations or faults.
      Spare    fsync log (log.js:4)
      Warning  eio never applied."
  `);
});

test('hostile text reaches no terminal, and no Markdown syntax', () => {
  const results = [
    { report: hostileReport, seconds: 1 },
    { scenario: HOSTILE, error: HOSTILE, seconds: 1 },
  ];
  for (const text of [reportText(hostileReport), markdown(results), junitXml(results)]) {
    expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cs}\u202e]/u);
    expect(text).toContain('\\u001b');
  }
  const prose = markdown(results).replaceAll(/^(`{4,})\w+\n[^]*?\n\1$/gm, '');
  expect(prose).toContain('\\<img');
  expect(prose.replaceAll(/\\./g, '')).not.toMatch(/[<`[|$]/);
});

test('a shell reads a quoted path back as it was', (context) => {
  needs(context, 'bash');
  const paths = ['a b', "it's $(id) `id` !", 'é\\', '~', HOSTILE.slice(0, -1)];
  const printed = execFileSync('bash', ['-c', `printf '%s\\0' ${paths.map(shellWord).join(' ')}`], {
    encoding: 'utf8',
  });
  expect(printed.split('\0').slice(0, -1)).toEqual(paths);
  expect(shellWord('-x.json')).toBe('./-x.json');
});

test('states that JSON would merge stay apart', () => {
  const cycle: unknown[] = [];
  cycle.push(cycle);
  const scalars = [undefined, null, NaN, Infinity, 0, -0, 1, 1n, '1'];
  const containers = [{}, { a: undefined }, { a: null }, [], [undefined], [null], cycle, { $bigint: '1' }];
  const builtIns = [new Map(), new Set(), new Set([1]), Buffer.from([1]), new Int16Array([1]), new Date(0), /a/];
  const states = [...scalars, ...containers, ...builtIns];
  const listed = JSON.parse(outcomesJson(states.map((state) => ({ acknowledged: 0, state }))));
  expect(new Set(listed.map((outcome) => JSON.stringify(outcome))).size).toBe(states.length);
});

test('a recipe is pointed to, in every form', () => {
  const fits = report([finding({ recipe: 'Append to a log' })]);
  const forms = (one) => [reportText(one), markdown([{ report: one, seconds: 1 }]), htmlPage([one])];
  for (const form of forms(fits)) expect(form).toMatch(/Recipe:.*Append to a log.*powercut\/docs\/recipes\.md/);
  for (const form of forms(report([finding()]))) expect(form).not.toContain('Recipe');
});

test('each cause is told once, in every form', () => {
  const findings = [
    finding({ id: 'a', cause: 'c', summary: 'one' }),
    finding({ id: 'b', summary: 'two' }),
    finding({ id: 'c', summary: 'three', stack: ['io.js:1', 'save.js:2'] }),
  ];
  const text = reportText(report(findings));
  expect(text.match(/^✗ s: \w+|Same cause: \w+|Stack.*/gm)).toEqual([
    '✗ s: three',
    'Same cause: one',
    'Stack: io.js:1 ← save.js:2',
    '✗ s: two',
    '✗ s: 2',
  ]);
  expect(markdown([{ report: report(findings), seconds: 1 }]).match(/^### .*/gm)).toEqual([
    '### s: three',
    '### s: two',
  ]);
  expect(htmlPage([report(findings)]).match(/<article/g)).toHaveLength(2);
});

test('a cause is new if any of its findings is', () => {
  const findings = [
    finding({ accepted: true }),
    finding({ id: 'b', cause: 'abc123', summary: 'new', accepted: false }),
  ];
  expect(reportText(report(findings))).toMatch(/^✗ s: new[^]*✗ s: 1 finding\n/);
});
