import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { GOOD, jsonLines, LOSING, project, replacing } from './support.ts';

test('a finding, in full', async () => {
  const { run, read, dir } = project({ 'settings.crash.mjs': LOSING });
  const { status, out, err } = await run('check', '--junit', 'ci/junit.xml', '--markdown', 'bug.md');
  expect([status, err]).toEqual([1, '']);
  expect(out.replaceAll(/[\d,]+(?= (crash state|state|failing|recover))/g, 'N')).toMatchInlineSnapshot(`
    "✗ settings: an acknowledged write is lost after a power cut        ext4 ✗  ext4-writeback ✗  xfs ✗  btrfs ✗

      apply("dark")
        create  s.json.tmp              kept
        write   s.json.tmp (6 bytes)    kept
        fsync   s.json.tmp
        rename  s.json.tmp → s.json     LOST    settings.crash.mjs:10
      acknowledged
      ── power cut ──
      expected "dark", read "light"

      By documentation: ntfs ✗  apfs ✗  (for a fix that works on Windows, use --fs ntfs)
      Fix: fsync the directory after the rename to s.json (settings.crash.mjs:10). With it, all N recoveries pass.
      Recipe: "Replace a file", in node_modules/powercut/docs/recipes.md
      Replay: powercut replay .powercut/settings-lost.json

    ✗ settings: 1 finding
      Covered  1 operation, N crash states (N failing), N recoveries
      Faults   power in N states
      Model    profile posix, depth 1, promise durable, seed 1, fresh modules at each reboot
      Search   exhaustive: recovery was given every answer that the fault model allows.

    HTML page: .powercut/report.html
    JUnit: ci/junit.xml
    Markdown: bug.md
    "
  `);
  expect(readdirSync(`${dir}/.powercut`)).toEqual(['report.html', 'settings-lost.json']);
  expect(read('ci/junit.xml')).toContain('tests="1" failures="1" errors="0"');
  expect(read('ci/junit.xml')).not.toMatch(/<testsuites [^>]*skipped/);
  expect(read('bug.md')).toContain('### settings: an acknowledged write is lost after a power cut');
});

test('a pass writes nothing, and flags override the scenario', async () => {
  const { run, dir } = project({ 'losing.mjs': LOSING });
  const { status, out } = await run(
    'check',
    'losing.mjs',
    '--promise',
    'atomic',
    '--fs',
    'xfs',
    '--depth',
    '2',
    '--seed',
    '7',
    '--faults',
    'power,eio:call=fsync',
    '--json',
  );
  expect(status).toBe(0);
  expect(jsonLines(out)).toMatchObject([
    { verdict: 'pass', promise: 'atomic', fs: 'xfs', depth: 2, seed: 7, injected: { eio: expect.any(Number) } },
  ]);
  expect(readdirSync(dir)).toEqual(['losing.mjs']);
});

test('a report that cannot be written is status 2, and costs none of the others', async () => {
  const { run, read } = project({ 'good.mjs': GOOD });
  const { status, err } = await run('check', 'good.mjs', '--junit', '/proc/none/j.xml', '--markdown', 'm.md');
  expect([status, err]).toEqual([2, expect.stringContaining('Could not write /proc/none/j.xml')]);
  expect(read('m.md')).toContain('good: passed');
});

test('with no argument, every crash file is checked, and one that cannot be stops no other', async () => {
  const { run, read } = project({
    'a/same.crash.mjs': LOSING,
    'b/same.crash.mjs': LOSING,
    'broken.crash.js': 'module.exports = {};',
    'c/typed.crash.ts': `import { scenario } from 'powercut';\nenum Theme { Dark = 'dark' }\n${replacing({ extra: 'operations: [Theme.Dark] as string[],' }).replace(/default (\{.*\});/s, 'default scenario($1);')}`,
    'node_modules/x/no.crash.mjs': LOSING,
    'other.mjs': LOSING,
  });
  const { status, out, err } = await run('check', '--json', '--junit', 'j.xml');
  const reports = jsonLines(out);
  expect(status).toBe(2);
  expect(reports.map(({ scenario, verdict }) => `${scenario} ${verdict}`)).toEqual([
    'same fail',
    'same fail',
    'typed pass',
  ]);
  expect(err).toContain("broken.crash.js: The scenario's open is missing");
  const modules = reports.slice(0, 2).map(({ findings }) => JSON.parse(read(findings[0].replay)).scenario.module);
  expect(modules).toEqual(['a/same.crash.mjs', 'b/same.crash.mjs']);
  expect(read('j.xml')).toContain('tests="4" failures="2" errors="1"');
  expect(jsonLines((await run('check', 'c', '--json')).out)).toMatchObject([{ scenario: 'typed' }]);
});

const REFUSED: Record<string, [source: string | undefined, message: RegExp]> = {
  missing: [undefined, /no scenario file at missing.mjs/],
  syntax: ['export default {', /Could not load/],
  malformed: [replacing({ extra: 'operations: 3' }), /operations must be a list/],
  silent: [replacing({ extra: 'apply() {}' }), /wrote nothing[^]*native: true/],
  unsimulated: [replacing({ inside: 'try { fs.openAsBlob(dir); } catch {}' }), /fs.openAsBlob.*not simulated/],
  throws: [replacing({ inside: 'throw new Error("boom");' }), /With no fault.*boom[^]*Thrown in .*throws.mjs:11/],
  hangs: [replacing({ inside: 'return new Promise(() => {});' }), /With no fault/],
  exits: [replacing({ inside: 'process.exit(0);' }), /process.exit\(0\)/],
  varies: [
    replacing({
      inside: `fs.appendFileSync('count', '.'); for (const _ of fs.readFileSync('count')) fs.appendFileSync(dir + '/n', '.');`,
    }),
    /not deterministic/,
  ],
};

test('what would be a false pass gives no report, and exits 2', async () => {
  const { run, write } = project({ 'good.mjs': GOOD });
  for (const [name, [source]] of Object.entries(REFUSED)) if (source) write(`${name}.mjs`, source);
  const { status, out, err } = await run(
    'check',
    ...Object.keys(REFUSED).map((name) => `${name}.mjs`),
    'good.mjs',
    '--json',
  );
  expect(status).toBe(2);
  expect(jsonLines(out)).toMatchObject([{ scenario: 'good' }]);
  const messages = err.split(/^powercut: /m).slice(1);
  expect(messages).toEqual(Object.values(REFUSED).map(([, message]) => expect.stringMatching(message)));
  for (const message of messages) expect(message.trim().split('\n').length).toBeGreaterThan(1);
  expect(err).not.toMatch(/^\s+at /m);
});

test('a folder does not shadow a built-in, a file does, and # picks from a record', async () => {
  const { run } = project({
    'classes/power/x.crash.mjs': '',
    'all.mjs': LOSING.replace(/export default (\{.*\});/s, 'export default { "the one": $1 };'),
    'store-generated': 'module.exports = { open: 1 };',
  });
  const { out, err } = await run(
    'check',
    'classes/power',
    'all.mjs#the one',
    'all.mjs#two',
    'store-generated',
    '--json',
    '--first',
  );
  const reports = jsonLines(out);
  expect(reports).toMatchObject([
    { scenario: 'classes/power', verdict: 'fail' },
    { scenario: 'the one', verdict: 'fail' },
  ]);
  expect(err).toMatch(/no scenario "two".\nValid: the one.\npowercut: store-generated: /);
  for (const { findings } of reports) {
    expect(jsonLines((await run('replay', findings[0].replay, '--json')).out)).toMatchObject([
      { replayed: 'reproduced' },
    ]);
  }
  expect((await run('check', '--list')).out.split('\n')).toEqual(
    expect.arrayContaining(['store', 'store-generated', 'store/no-run-flush']),
  );
});

test('outcomes lists states, and refuses a search that was cut short', async () => {
  const { run } = project({
    'map.mjs': replacing({
      flushName: false,
      extra: `read: (dir) => new Map([[1n, fs.readFileSync(at(dir), 'utf8')]])`,
    }),
  });
  const [found, ...more] = jsonLines((await run('outcomes', 'map.mjs', '--json')).out);
  expect(more).toEqual([]);
  expect(found).toHaveLength(4);
  expect(found).toContainEqual({ acknowledged: 1, state: { $map: [[{ $bigint: '1' }, '"light"']] } });
  expect(await run('outcomes', 'map.mjs', '--states', '1')).toMatchObject({
    status: 2,
    out: '',
    err: expect.stringContaining('not exhaustive'),
  });
  expect(await run('outcomes', 'map.mjs', '--states', '1', '--partial')).toMatchObject({
    status: 0,
    out: expect.stringContaining('there may be more'),
  });
});

test('a finding is told although its folder cannot be written', async () => {
  const { run } = project({ 's.mjs': LOSING });
  const { status, out } = await run('check', 's.mjs', '--out', 's.mjs/out');
  expect([status, out]).toEqual([
    1,
    expect.stringMatching(/is lost[^]*Warning +There is no replay file\. Could not write/),
  ]);
});

test('a record of scenarios needs a member', async () => {
  const { run } = project({ 's.mjs': GOOD, 'all.mjs': `import s from './s.mjs'; export default { one: s, mode: s };` });
  expect(await run('check', 'all.mjs')).toMatchObject({
    status: 2,
    err: expect.stringContaining('as in all.mjs#one. Valid: one, mode.'),
  });
});
