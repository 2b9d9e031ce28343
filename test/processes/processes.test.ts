import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { check, replay } from '../../index.ts';
import { htmlPage } from '../../reports/html/page.ts';
import { jsonLines, project, replacing } from '../cli/support.ts';
import { hold, QUICK, subject } from './verdicts.ts';

test.for(QUICK)('%s under %s gives %j', hold);

test('a lost update is one finding with one switch, shown in lanes, and it replays', async () => {
  const report = await check(subject('unlocked'), { faults: ['none'], budget: 100, out: project().dir });
  expect(report).toMatchObject({ exhaustive: true, interleavings: { isComplete: true } });
  expect(report.findings).toMatchObject([{ kind: 'lost', fault: 'none', pattern: 'lost update' }]);
  const [{ history, fix, replay: file }] = report.findings;
  expect(fix).toMatch(/subjects\.mjs:\d+.*Hold a lock.*compare-and-swap/);

  const calls = history.filter((step) => step.type === 'call');
  expect(calls.every(({ site }) => site?.includes('subjects.mjs:'))).toBe(true);
  expect(calls.map(({ process }) => process).join('')).toMatch(/^1+2+1+$/);
  expect(htmlPage([report])).toMatch(/process 1<\/th><th scope="col">process 2/);
  expect(await replay(file!)).toMatchObject({ replayed: 'reproduced', findings: [{ history, fix }] });
});

test("a crash takes back each process's unsaved operations, but only the latest first", async () => {
  const kinds = async (name: string) =>
    (await check(subject(name), { faults: ['kill'], depth: 1, out: false })).findings.map(({ kind }) => kind);
  expect([await kinds('buffering'), await kinds('bufferingBackwards')]).toEqual([[], ['partial']]);
});

test('shards with workers cover what one search does', async () => {
  const { run, write } = project();
  const flags = ['check', subject('unlocked').href, '--faults', 'kill', '--budget', '100', '--json', '--no-out'];
  const [whole] = jsonLines((await run(...flags)).out);
  write('1.json', (await run(...flags, '--shard', '1/2', '--workers', '2')).out);
  write('2.json', (await run(...flags, '--shard', '2/2')).out);
  const [merged] = jsonLines((await run('merge', '1.json', '2.json', '--json', '--no-out')).out);
  const { states, failingStates, interleavings, findings } = whole;
  expect(merged).toMatchObject({ exhaustive: true, states, failingStates, interleavings, findings });
});

test('an interrupt ends the check and its threads, with what was covered', async () => {
  const { start } = project({
    'long.mjs': `import subjects from ${JSON.stringify(fileURLToPath(subject('')))};
      const { ownTemporary } = subjects;
      export default { ...ownTemporary, operations: [...'abcdefgh'], close: () => process.pid % 2000 > 1000 && console.log('running') };`,
  });
  const { child, ended } = start('check', 'long.mjs', '--budget', '90', '--no-out', '--json');
  await once(child.stderr, 'data');
  child.kill('SIGINT');
  const { status, out } = await ended;
  expect([status, jsonLines(out)[0].bound.reason]).toEqual([2, 'interrupt']);
});

const plain = { open: ({ dir }) => dir, operations: [1], apply() {}, read() {} };

test.for([
  [{ processes: 2 }, /loads the scenario anew/],
  [{ processes: 2, native: true }, /cannot go with `native`/],
  [{ processes: 9 }, /processes.*8/s],
  [{ processes: 1.5 }, /processes/],
] as const)('%j is refused', async ([fields, message]) => {
  await expect(check({ ...plain, ...fields })).rejects.toThrow(message);
});

test('operations that never overlap, although they may, are pointed to processes', async () => {
  const { dir } = project({ 's.mjs': replacing({ extra: "concurrency: 2, operations: ['a', 'b']" }) });
  expect((await check(`${dir}/s.mjs`, { out: false })).warnings).toEqual([
    expect.stringMatching(/overlapped.*`processes`/),
  ]);
});
