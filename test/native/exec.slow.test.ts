import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test, vi } from 'vitest';
import { writeExecScenario } from '../../cli/exec-scenario.ts';
import type { Options } from '../../index.ts';
import { needs } from '../needs.ts';
import { execFolder, SAFE } from './exec-folder.ts';
import { built } from './known.ts';

const { out, scenario, check } = execFolder();
const main = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const powercut = (...args: string[]) => spawnSync(process.execPath, [main, ...args], { cwd: out, encoding: 'utf8' });

test('a safe replacement passes all four fault classes, and two crashes', async () => {
  const report = await check(SAFE, { states: 10_000 });
  expect(report).toMatchObject({ verdict: 'pass', exhaustive: true });
  expect(Object.values(report.injected).map((count) => count > 0)).toEqual([true, true, true, true]);
  expect(report.warnings).toEqual([]);
  expect(await check(SAFE, { depth: 2, faults: ['power'], states: 10_000 })).toMatchObject({
    verdict: 'pass',
    exhaustive: true,
  });
});

test.for<[string, NonNullable<Options['faults']>[number], string]>([
  ['echo new > t && sync t && mv t f', 'power', 'lost'],
  ['echo new > t && mv t f && sync .', 'power', 'partial'],
  ['echo new > f', 'kill', 'partial'],
  ['echo new > t; sync t && mv t f && sync .', 'enospc', 'partial'],
  ['echo new > t && sync t; mv t f && sync .', 'eio', 'partial'],
  [SAFE, 'lost-flush', 'partial'],
])('%s under %s is %s, and replays', async ([step, fault, kind]) => {
  const { findings } = await check(step, { faults: [fault], first: true });
  expect(findings).toMatchObject([{ kind, fault }]);
  expect((await built.replay(findings[0]!.replay!)).findings).toMatchObject([{ kind }]);
});

test('an error that also hits a later process neither kills the step nor hides a bug', async () => {
  const locks = 'set -C; true > lock || exit; echo new >| t && mv t f; status=$?; rm lock; exit $status';
  expect(await check(locks, { faults: ['enospc'] })).toMatchObject({ verdict: 'pass' });
  const goesOn = await check('echo new > t || /bin/echo failed >&2; mv t f', { faults: ['enospc'], first: true });
  expect(goesOn.findings).toMatchObject([{ kind: 'partial' }]);
});

test('the command finds a loss, and a new process replays it', () => {
  const commands = ['--setup', 'mkdir d', '--setup', ': > d/old', '--step', ': > "$DIR/d/new"', '--read', 'ls d'];
  const { status, stdout } = powercut('exec', ...commands, '--faults', 'power', '--json');
  const { findings } = JSON.parse(stdout);
  expect([status, findings]).toMatchObject([1, [{ kind: 'lost' }]]);
  expect(powercut('replay', findings[0].replay).status).toBe(1);
  expect(powercut('exec', '--step', 'touch', 'f')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('in quotes'),
  });
});

test('a read that lists a folder sees one order, whatever the order of creation', async () => {
  const setup = 'for name in m a z; do echo $name > $name; done';
  const steps = ['b', 'a'].map((name) => `echo new > .t && sync .t && mv .t ${name} && sync .`);
  const file = writeExecScenario({ setup, steps, read: 'ls -U' }, out);
  expect(await built.check(file, { out, faults: ['power', 'kill'] })).toMatchObject({ verdict: 'pass' });
});

test('a state that comes from an extended attribute is refused', async (context) => {
  needs(context, 'python3');
  const python = (code: string) => `python3 -IS -c "import os; ${code}"`;
  const write = python(`os.setxattr('f', 'user.v', b'1')`);
  const file = writeExecScenario(
    { setup: `: > f; ${write}`, steps: [': > g'], read: python(`print(os.getxattr('f', 'user.v'))`) },
    out,
  );
  const error = await built.check(file, { out, faults: ['kill'] }).catch(String);
  if (`${error as string}`.includes('not supported')) context.skip('this filesystem has no extended attributes');
  expect(error).toContain('an extended attribute of f');
});

test('a read that looks at no file is pointed out', async () => {
  const warned = async (read: string) => (await check(SAFE, { faults: ['kill'] }, read)).warnings.join();
  expect(await warned('echo cached')).toContain('looked at nothing');
  expect(await warned('cat f')).toBe('');
});

test('--timeout sets how long a step may take', () => {
  const { status, stderr } = powercut('exec', '--step', 'sleep 10', '--read', 'ls', '--timeout', '0.1');
  expect([status, stderr]).toEqual([2, expect.stringContaining('hangs')]);
});

test('a check that is killed leaves no process and no folder', async () => {
  const parent = fs.mkdtempSync(`${out}/parent-`);
  const file = scenario(`echo $$ > ${out}/pid; exec sleep 100`);
  const code = `import('${new URL('../../dist/index.js', import.meta.url).href}').then((it) => it.check('${file}'))`;
  const node = spawn(process.execPath, ['-e', code], { env: { ...process.env, POWERCUT_TMPDIR: parent } });
  const pid = await vi.waitUntil(() => fs.existsSync(`${out}/pid`) && Number(fs.readFileSync(`${out}/pid`)), 30_000);
  node.kill('SIGKILL');
  await once(node, 'exit');
  await vi.waitUntil(() => !fs.existsSync(`/proc/${pid}/cwd`) && fs.readdirSync(parent).length === 0, 30_000);
});

test('a short write over a longer leftover is found', async () => {
  const steps = ['long', 's'].map((text) => `echo ${text} 1<>t && sync t && mv t f && sync .`);
  const file = writeExecScenario({ setup: 'echo old > f', steps, read: 'cat f' }, out);
  expect((await built.check(file, { out, faults: ['kill'] })).findings).toMatchObject([{ kind: 'partial' }]);
});

test('a name from mkstemp changes neither the fix nor the id', async () => {
  const step = 't=$(mktemp ./f.XXXXXX) && echo new > $t && sync $t && mv $t f';
  const [one, other] = [
    await check(step, { faults: ['power'] }),
    await check('sed -i s/old/new/ f', { faults: ['power'] }),
  ];
  expect(one.findings).toMatchObject([{ pattern: 'missing flush', flushes: [{ target: 'directory' }] }]);
  const again = await check('sed -i s/old/new/ f', { faults: ['power'] });
  expect(other.findings).toHaveLength(2);
  expect(again.findings.map(({ id }) => id)).toEqual(other.findings.map(({ id }) => id));
});
