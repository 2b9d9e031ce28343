import { describe, expect, test } from 'vitest';
import { folderWith, kindsOf } from './support.ts';

const PRELUDE = `const fs = require('node:fs');
const flush = (path) => { const fd = fs.openSync(path); fs.fsyncSync(fd); fs.closeSync(fd); };
const replace = (file, text) => { fs.writeFileSync(file + '.tmp', text, { flush: true }); fs.renameSync(file + '.tmp', file); };
const added = () => JSON.stringify([...JSON.parse(fs.readFileSync('list.json')), { id: crypto.randomUUID(), at: Date.now() }]);
`;

const script = (code: string, files = {}) =>
  folderWith({ 'cli.cjs': PRELUDE + code, 'list.json': '["milk"]', ...files });
const CLI = ['--', 'node', 'cli.cjs'];

describe.concurrent('a Node script as its own checker', () => {
  test('an overwrite in place is found with its file and line, and replays', async () => {
    const { run, powercut } = script(`fs.writeFileSync('list.json', added());`);
    const [finding] = (await run(...CLI)).report.findings;
    expect(finding).toMatchObject({ kind: 'partial', actual: expect.stringMatching(/^list\.json is empty/) });
    expect(finding.fix).toContain('cli.cjs:5');
    expect((await powercut(['replay', finding.replay, '--json'])).report.replayed).toBe('reproduced');
  });

  test('a careful save with times and ids passes exhaustively, and is not durable', async () => {
    const { run } = script(`replace('list.json', added());`);
    expect((await run(...CLI)).report).toMatchObject({ verdict: 'pass', exhaustive: true, promise: 'atomic' });
    expect(kindsOf((await run('--promise', 'durable', ...CLI)).report)).toEqual(['lost']);
  });

  test.each([
    [
      'a stale lock',
      `fs.mkdirSync('lock'); replace('list.json', added()); fs.rmdirSync('lock');`,
      'kill',
      'unrecoverable',
    ],
    [
      'a torn key that is taken for whole',
      `if (!fs.existsSync('key')) fs.writeFileSync('key', crypto.randomUUID());`,
      'power',
      'partial',
    ],
    [
      'a module that the script saves',
      `fs.writeFileSync('list.json', JSON.stringify([...require('./list.json'), 1]));`,
      'kill',
      'partial',
    ],
    [
      'a save in an exit hook',
      `process.on('exit', () => fs.writeFileSync('list.json', added())); process.exit();`,
      'kill',
      'partial',
    ],
    [
      'an error path that removes another file',
      `try { replace('list.json', added()); } catch { fs.rmSync('keep', { recursive: true }); }`,
      'enospc',
      'partial',
    ],
  ])('%s fails', async (_, code, faults, kind) => {
    const { report } = await script(code, { 'keep/notes': 'dear' }).run('--faults', faults, ...CLI);
    expect(kindsOf(report)).toEqual([kind]);
  });

  test('a log and a cache are not compared, and the report says so', async () => {
    const code = `fs.appendFileSync('log', 'begin'); fs.writeFileSync('.cache/c', added()); replace('list.json', added());`;
    const { report } = await script(code, { '.cache/c': 'old' }).run(...CLI);
    expect(report.verdict).toBe('pass');
    expect(report.unexplored).toMatchObject([
      { code: 'files-not-compared', text: expect.stringContaining('.cache/c and log') },
    ]);
  });

  test('--check gets what was printed before the cut', async () => {
    const code = `for (const name of 'ab') { fs.mkdirSync(name); if (process.argv[2]) flush('.'); console.log(name); }`;
    const { run } = script(code, {
      'check.mjs': `import fs from 'node:fs';
        let text = '';
        for await (const chunk of process.stdin) text += chunk;
        if (!text.split('\\n').every((name) => !name || fs.existsSync(name))) process.exitCode = 1;`,
    });
    const check = ['--check', 'node check.mjs', ...CLI];
    expect((await run(...check)).report.findings).toMatchObject([{ kind: 'lost', pattern: 'missing flush' }]);
    expect((await run(...check, 'flushed')).report).toMatchObject({ verdict: 'pass', exhaustive: true });
  });

  test.each([
    [
      'fails',
      `console.error('no', process.argv[2], require.main === module); process.exitCode = 3;`,
      /exits with 3.*\n +no \$x; \* true/,
    ],
    ['writes nothing', `fs.writeSync(1, 'input: ' + fs.readFileSync(0).length);`, /wrote nothing.*\n +input: 0/],
    ['never ends', `console.log('waiting'); setInterval(() => {}, 1000);`, /never ends.*\n +waiting/],
    ['writes elsewhere', `fs.writeFileSync('../elsewhere', '');`, /writes to \S+\/elsewhere/],
  ])('one that %s gets no verdict', async (_, code, message) => {
    const { status, err } = await script(code).run(...CLI, '$x; *');
    expect([status, err]).toEqual([2, expect.stringMatching(message)]);
  });
});
