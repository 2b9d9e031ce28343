import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { check, replay } from '../../index.ts';
import { loadDefault } from '../../simulator/loader/load-default.ts';
import { project } from '../runtime/harness.ts';

const out = false;
const fixture = (name) => new URL(`../hosts/fixtures/${name}`, import.meta.url);
const tsconfig = (compilerOptions) => JSON.stringify({ compilerOptions });

describe('alias', () => {
  test('an Electron application fails at its line, and the finding replays with no flag', async () => {
    const folder = fileURLToPath(new URL('.', project({ 'unused.js': '' })));
    const app = fixture('electron/app.mjs');
    await expect(check(app, { out })).rejects.toThrow(/'electron'.*--alias/s);
    const [finding] = (await check(app, { out: folder, alias: { electron: fixture('electron/stub.mjs') } })).findings;
    expect(finding.fix).toContain('electron/main.ts:15');
    expect(fs.readFileSync(finding.replay, 'utf8')).not.toContain(encodeURIComponent(process.cwd()));
    expect((await replay(finding.replay)).replayed).toBe('reproduced');
    expect((await replay(finding.replay, app)).replayed).toBe('reproduced');
  });

  const lazy = (alias) => ({
    'main.cjs': `const fs = require('fs');
      module.exports = { alias: ${JSON.stringify(alias)}, faults: ['kill'], operations: [1],
        open: ({ dir }) => [dir + '/f', require('p')],
        apply: ([file, text]) => fs.writeFileSync(file, text),
        read: ([file]) => fs.existsSync(file) && fs.readFileSync(file, 'utf8') }`,
    'node_modules/p/index.js': `module.exports = 'real ' + require('q')`,
    'wraps.cjs': `module.exports = 'around ' + require('p')`,
    'q.cjs': `module.exports = 'stub'`,
    'other.cjs': `module.exports = 'other'`,
  });
  const written = async (url, options = {}) => (await check(url, { out, ...options })).findings[0].expected.at(-1);

  test("a scenario's own reaches into packages, may wrap the real one, and yields to the option", async () => {
    const url = project(lazy({ p: './wraps.cjs', q: './q.cjs' }));
    expect(await written(url)).toBe('"around real stub"');
    expect(await written(url, { alias: { q: './other.cjs' } })).toBe('"around real other"');
  });

  test('is refused where it cannot work', async () => {
    await expect(check(project(lazy({ q: './absent.cjs' })), { out })).rejects.toThrow(/alias of q.*absent\.cjs/);
    await expect(check(project(lazy(['q'])), { out })).rejects.toThrow(/alias/);
    const object = { alias: { p: 'q' }, open() {}, operations: [], apply() {}, read() {} };
    await expect(check(object, { out })).rejects.toThrow(/given as an object/);
  });
});

test('a NestJS service is built from its metadata, and fails at its line', async () => {
  const [finding] = (await check(fixture('nest/app.ts'), { out })).findings;
  expect(finding.flushes[0].after.site).toMatch(/notes\.service\.ts:8$/);
});

const LINE = `Number(/:(\\d+):\\d+\\)?$/.exec(new Error().stack.split('\\n')[1])[1])`;
const STANDARD = `const twice = (method, { kind }) => function () { return [kind, method.call(this), method.call(this)] };
  const plusOne = () => ({ init: (value) => value + 1 });
  class A {
    @plusOne accessor n = 1;

    @twice
    line() { return ${LINE} }
  }
  export default [new A().n, ...new A().line()];`;
const RUNTIME = `exports.jsx = exports.jsxs = (tag, props) => [tag, props.line]`;

test.each<[string, Record<string, string>, unknown]>([
  ['standard decorators', { 'main.ts': STANDARD }, [2, 'method', 7, 7]],
  ['standard decorators in JavaScript', { 'main.mjs': STANDARD }, [2, 'method', 7, 7]],
  [
    'legacy decorators, by a referenced tsconfig',
    {
      'src/main.ts': 'let key; class A { @((_, name) => void (key = name)) m() {} }\nexport default key',
      'tsconfig.json': JSON.stringify({ files: [], references: [{ path: './tsconfig.node.json' }] }),
      'tsconfig.node.json': JSON.stringify({ include: ['src'], compilerOptions: { experimentalDecorators: true } }),
    },
    'm',
  ],
  [
    'a decorated parameter with no tsconfig, in CommonJS',
    {
      'main.ts': `import type { T } from 'absent'; let at: T;
        class A { constructor(a, @((_, __, place) => (at = place)) b) {} }
        module.exports = at`,
    },
    1,
  ],
  [
    'JSX, through its runtime',
    {
      'main.ts': `export { default } from './view'`,
      'view.tsx': `type Gone = 1;\n\nexport default (\n<p\nline={${LINE}} />)`,
      'tsconfig.json': tsconfig({ jsx: 'react-jsx', jsxImportSource: 'tiny' }),
      'node_modules/tiny/jsx-runtime.js': RUNTIME,
    },
    ['p', 5],
  ],
  [
    'JSX in a .js file',
    { 'main.js': 'module.exports = <p line="a" />', 'node_modules/react/jsx-runtime.js': RUNTIME },
    ['p', 'a'],
  ],
  ['JSX with a pragma', { 'main.jsx': '/** @jsx h */\nconst h = (tag) => tag;\nexport default <p />' }, 'p'],
  ['a dotted namespace', { 'main.ts': 'namespace A.B { export const c = 1 }\nexport default A.B.c' }, 1],
  ['using', { 'main.ts': 'let n = 0;\n{ using a = { [Symbol.dispose]: () => n++ } }\nexport default n' }, 1],
])('%s', async (_, files, expected) => {
  expect(await loadDefault(project(files))).toEqual(expected);
});
