import { setTimeout } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { needs } from '../needs.ts';
import { GOOD, jsonLines, LOSING, MAIN, project, replacing } from './support.ts';

const PATIENTLY = { timeout: 60_000 };
const ENDLESS = `search: 'random', budget: 90,`;

test('what the subject prints stays off standard output, and is cut short', async () => {
  const inside = `for (let n = 0; n < 99; n++) console.log('line', n); process.stdout.write('raw'); fs.writeSync(1, 'direct');`;
  const { run } = project({ 'chatty.mjs': `console.log('loading \\x1b[2J');\n${replacing({ inside })}` });
  const quiet = await run('check', 'chatty.mjs', '--json');
  expect(jsonLines(quiet.out)).toMatchObject([{ verdict: 'pass' }]);
  expect(quiet.err).toMatch(/^loading \\u001b\[2J\nline 0\n(line \d+\n){18}powercut: .*--verbose.*\n$/);
  const loud = await run('check', 'chatty.mjs', '--json', '--verbose');
  expect(jsonLines(loud.out)).toHaveLength(1);
  for (const text of ['line 98', 'raw', 'direct']) expect(loud.err).toContain(text);
});

test('a long report gets through a slow pipe whole, though the subject left a handle open', async () => {
  const { start } = project({
    'open.mjs': `import { MessageChannel } from 'node:worker_threads';
      new MessageChannel().port1.on('message', () => {});\n${replacing({ extra: `name: 'x'.repeat(1_000_000)` })}`,
  });
  const { child, ended } = start('check', 'open.mjs', '--json');
  await new Promise((resolve) => child.stdout.once('data', () => resolve(child.stdout.pause())));
  await setTimeout(200);
  child.stdout.resume();
  const { status, out } = await ended;
  expect([status, jsonLines(out)[0].scenario.length]).toEqual([0, 1_000_000]);
});

test.each([
  ['the event loop runs dry', '() => new Promise(() => {})'],
  ['something calls process.exit(0)', 'async () => process.exit(0)'],
  ['an error is uncaught', `() => new Promise(() => setTimeout(() => { throw new Error('stray'); }))`],
])('the status is 2 when %s', async (_, command) => {
  const exit = new URL('../../dist/cli/exit.js', import.meta.url);
  const { launch } = project({ 'main.mjs': `import { runToExit } from '${exit.href}'; runToExit(${command});` });
  expect(await launch(process.execPath, ['main.mjs']).ended).toMatchObject({
    status: 2,
    err: expect.stringContaining('powercut: '),
  });
});

test('an interrupted search with no finding is no pass, and leaves whole files', async () => {
  const { start, read } = project({
    'a.mjs': LOSING,
    'b.mjs': replacing({ extra: ENDLESS, inside: `console.log('running');` }),
    'c.mjs': GOOD,
  });
  const { child, output, ended } = start('check', 'a.mjs', 'b.mjs', 'c.mjs', '--junit', 'j.xml');
  await vi.waitFor(() => expect(output.err).toContain('running'), PATIENTLY);
  child.kill('SIGTERM');
  const { status, out, err } = await ended;
  expect(status).toBe(2);
  expect(out).toMatch(/✗ a: 1 finding[^]*! b: interrupted, so there is no verdict/);
  expect(err).toContain('c.mjs: Interrupted');
  expect(read('j.xml')).toMatch(/tests="3" failures="1" errors="2"[^]*<\/testsuites>\n$/);
  expect(read('.powercut/report.html')).toMatch(/<\/html>\n$/);
});

test('a second interrupt exits at once', async () => {
  const attend = new URL('../../dist/cli/attend.js', import.meta.url);
  const { launch } = project({
    'main.mjs': `import { runToExit } from '${new URL('exit.js', attend).href}'; import { attend } from '${attend.href}';
      runToExit(() => new Promise(() => { attend({}); console.log('ready'); setInterval(() => {}, 1000); }));`,
  });
  const { child, output, ended } = launch(process.execPath, ['main.mjs']);
  for (const cue of ['ready', 'Interrupt again']) {
    await vi.waitFor(() => expect(output.err).toContain(cue), PATIENTLY);
    await setTimeout(100);
    child.kill('SIGINT');
  }
  expect((await ended).status).toBe(2);
});

test('a terminal gets a progress line, and colour unless NO_COLOR is set', async (context) => {
  needs(context, 'script');
  const { launch } = project({ 's.mjs': replacing({ extra: `search: 'random', budget: 0.3` }) });
  const env = { TERM: 'xterm', NODE: process.execPath, MAIN };
  const onTerminal = async (NO_COLOR: string) =>
    (
      await launch('script', ['-qec', '"$NODE" "$MAIN" check s.mjs', '/dev/null'], { ...env, NO_COLOR }).ended
    ).out.replaceAll('\x1b', '^');
  expect(await onTerminal('')).toMatch(/\r\^\[Ks.mjs: [\d,]+ states?[^]*\r\^\[K\^\[32m✓/);
  expect(await onTerminal('1')).not.toMatch(/\^\[\d+m/);
});

test.for([[], ['--verbose'], ['--json']])('nothing of the subject is a command to a CI system: %s', async (flags) => {
  const inside = `console.log('  ::error::a'); process.stdout.write(':'); process.stdout.write(':error::b\\n');
    fs.writeSync(1, Buffer.from('::error::c\\n')); console.error('x ##vso[task.complete] ##teamcity[d]');`;
  const extra = `name: '##[error]e', operations: ['##vso[f]']`;
  const { run } = project({ 's.mjs': replacing({ flushName: false, inside, extra }) });
  const { status, out, err } = await run('check', 's.mjs', '--no-out', ...flags);
  expect([status, err]).toEqual([1, expect.stringContaining('\\u003a:error::a')]);
  expect(out + err).not.toMatch(/^\s*::|##\w*\[/m);
  if (flags[0] === '--json') expect(JSON.parse(out).scenario).toBe('##[error]e');
  if (flags[0] === '--verbose') expect(err).toContain(':error::c');
});
