import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { loadDefault } from '../../simulator/loader/load-default.ts';
import { originalFrame } from '../../simulator/loader/source-map.ts';
import { callingBoot } from '../../simulator/process/context.ts';
import { scenario } from '../../index.ts';
import { machineOf, openOnce, project, valueOf } from './harness.ts';

const manifest = (fields: object) => JSON.stringify(fields);

test('TypeScript runs, and keeps its lines', async () => {
  const url = project({
    'main.ts': `import { type Shape, Box } from './box.js'; import { Only } from './types'; import c from '~/c.cjs';
      interface Gone {
        a: Only;
      }
      enum Color { Red = 3 }
      namespace Outer { export const a: number = 1; export namespace Inner { export function f() { return a } } }
      export default [new Box(Color.Red).size, Outer.Inner.f(), c, new Error().stack!.split('\\n')[1]] satisfies Shape[];`,
    'box.ts': `export type Shape = unknown; export class Box { constructor(readonly size: number) {} }`,
    'lib/c.cts': `import path = require('path'); export = path.sep as string`,
    'tsconfig.json': manifest({ compilerOptions: { paths: { '~/*': ['./lib/*'] } } }),
  });
  expect(await loadDefault(url)).toEqual([3, 1, '/', expect.stringContaining('main.ts:7:')]);
});

const fields = `class Base { o = 1 } class Derived extends Base { o!: number }
  export default new Derived()?.o ?? 'wiped'`;

test.each<[string, Record<string, string>, unknown]>([
  [
    'paths before an installed build',
    {
      'main.ts': `export { default } from 'store'`,
      'src/store.ts': `export default 'source'`,
      'node_modules/store/index.js': `module.exports = 'build'`,
      'tsconfig.json': manifest({ compilerOptions: { paths: { store: ['./src/store.ts'] } } }),
    },
    'source',
  ],
  [
    'a source before its build, and before JSON',
    {
      'main.ts': `import a from './a'; import b from './a.js'; export default [a, b]`,
      'a.ts': `export default 'source'`,
      'a.js': `module.exports = 'build'`,
      'a.json': '"data"',
    },
    ['source', 'source'],
  ],
  [
    "a package's build before its source",
    {
      'main.ts': `export { default } from 'p'`,
      'node_modules/p/index.js': `module.exports = 'build'`,
      'node_modules/p/index.ts': `export default 'source'`,
    },
    'build',
  ],
  [
    'a package before its declarations',
    {
      'main.ts': `export { default } from 'p'`,
      'p.d.ts': 'export default 0 as never',
      'node_modules/p/index.js': `module.exports = 'package'`,
      'tsconfig.json': manifest({ compilerOptions: { paths: { p: ['./p.d.ts'] } } }),
    },
    'package',
  ],
  [
    'a tsconfig whose base is missing',
    { 'main.ts': fields, 'tsconfig.json': manifest({ extends: './made/later.json' }) },
    'wiped',
  ],
  [
    'fields in the order written',
    {
      'main.ts': 'class A { a = 1; #b = this.a; get b() { return this.#b } } export default new A().b',
      'tsconfig.json': manifest({ compilerOptions: { target: 'ES2020' } }),
    },
    1,
  ],
  ['class fields, defined', { 'main.ts': fields }, 'wiped'],
  [
    'class fields, assigned under an older target',
    { 'main.ts': fields, 'tsconfig.json': '\ufeff{ "compilerOptions": { "target": "ES2020", }, // old\r\n}' },
    1,
  ],
  [
    "a compiled package's default, and `module`",
    {
      'main.ts': `import p from 'p'; export default [p, require.main === module]`,
      'node_modules/p/index.js': `exports.__esModule = true; exports.default = 1`,
    },
    [1, false],
  ],
  [
    'a barrel that passes on a type',
    {
      'main.ts': `import { T, v } from './t'; export { T }; export default v`,
      't.ts': 'export type T = 1; export const v = 2',
    },
    2,
  ],
])('TypeScript as its projects expect: %s', async (_, files, expected) => {
  expect(await loadDefault(project(files))).toEqual(expected);
});

test.each<[Record<string, string>, RegExp]>([
  [{ 'a.jsx': '// é€€€€€€€€€€€€€€€€€€€€€€€\n<a></b>\n\n\n' }, /SyntaxError.*a\.jsx:2/],
  [{ 'a.mjs': `import './b.mjs'`, 'b.mjs': '\nconst = 1' }, /SyntaxError.*b\.mjs:2/],
  [{ 'a.cjs': '\n\nlet let' }, /SyntaxError.*a\.cjs:3/],
  [{ 'a.ts': '\nconst a: = 1' }, /SyntaxError.*a\.ts:2/],
  [{ 'a.mjs': `import 'absent'` }, /Cannot find module 'absent' imported from .*a\.mjs\nInstall/],
  [{ 'a.mjs': `import { nope } from 'node:fs'` }, /no export named 'nope'/],
  [{ 'a.mjs': `import { nope } from './a.mjs'` }, /no export named 'nope'/],
  [{ 'a.mjs': 'let a;\nlet a' }, /SyntaxError.*a\.mjs:2/],
  [{ 'a.mjs': `\nimport source a from './a.mjs'` }, /`import source`.*a\.mjs:2/],
  [{ 'a.ts': 'type A = 1;\n\nexport default /(?<a/' }, /SyntaxError.*a\.ts:3\)/],
  [{ 'a.ts': '\nnope()' }, /ReferenceError.*a\.ts:2/],
  [{ 'a.mjs': 'process.exit(3)' }, /a\.mjs.*process\.exit\(3\)/],
])('a module that cannot load is refused: %j', async (files, message) => {
  await expect(loadDefault(project(files))).rejects.toMatchObject({
    name: 'CannotCheck',
    message: expect.stringMatching(message),
  });
});

test.each<Record<string, string>>([
  { 'a.ts': `import { scenario } from 'powercut'; export default scenario` },
  { 'a.cjs': `module.exports = require('powercut').scenario` },
])('powercut is the running copy, even where it is not installed: %j', async (files) => {
  expect(await loadDefault(project(files))).toBe(scenario);
});

describe('a reboot', () => {
  async function twice(files: Record<string, string>, shared: string[] = []) {
    const machine = machineOf(project(files), { shared });
    return [valueOf(await openOnce(machine)), valueOf(await openOnce(machine))];
  }

  const counters = {
    'main.mjs': `import a from 'a'; import b from 'b'; export default { open: () => [++a.n, ++b.n] }`,
    'node_modules/a/index.js': 'exports.n = 0',
    'node_modules/b/package.json': manifest({ type: 'module', exports: './b.js' }),
    'node_modules/b/b.js': 'export default { n: 0 }',
  };

  test('forgets module state, but for shared packages', async () => {
    expect((await twice(counters))[1]).toEqual([1, 1]);
    expect((await twice(counters, ['b']))[1]).toEqual([1, 2]);
  });

  test('undoes what was put on global objects', async () => {
    const { close } = fs;
    const seen = await twice({
      'main.cjs': `const fs = require('fs'), key = Symbol.for('left behind');
        const found = [globalThis.left, globalThis[key], process.left, process.env.LEFT, fs.close.left];
        globalThis.left = process.left = process.env.LEFT = 'x';
        Object.defineProperty(globalThis, key, { value: 1 });
        fs.close = Object.assign(() => {}, { left: 1 });
        module.exports = { open: () => found.filter(Boolean) }`,
    });
    expect(seen).toEqual([[], []]);
    expect(fs.close).toBe(close);
  });

  test.each([
    `const left = (process as any).left; (process as any).left ??= 1`,
    `import { env } from 'node:process'; const left = env.LEFT; env.LEFT = 'x'`,
    `const { env: e } = process; const left = e.LEFT; e.LEFT = 'x'`,
    `const left = !process.env.PATH; delete process.env.PATH`,
    `const left = process.umask(0o137) === 0o137`,
  ])('undoes %s', async (code) => {
    expect(await twice({ 'main.ts': `${code}; export default { open: () => Boolean(left) }` })).toEqual([false, false]);
  });

  test.each([
    `new Function('name', 'return import(name)')('b')`,
    `Function('return import("b")')()`,
    `eval("import('b')")`,
  ])('forgets a module that was loaded by %s', async (code) => {
    const main = `exports.open = async () => ++(await ${code}).default.n`;
    expect(await twice({ 'main.cjs': main, ...counters })).toEqual([1, 1]);
  });

  test('ends a server, turns off async storage, and reads an env file from the simulated disk', async () => {
    const [first, second] = await twice({
      'main.mjs': `import { AsyncLocalStorage } from 'node:async_hooks'; import net from 'node:net';
        const storage = new AsyncLocalStorage();
        export default { open({ dir, fs }) {
          const before = process.env.FROM_FILE;
          fs.writeFileSync(dir + '/.env', 'FROM_FILE=1');
          process.loadEnvFile(dir + '/.env');
          const server = net.createServer().listen(import.meta.dirname + '/lock');
          storage.run(1, () => {});
          return { server, storage, seen: [before, process.env.FROM_FILE, server.listening] };
        } }`,
    });
    expect(second.seen).toEqual([undefined, '1', true]);
    expect([first.server.listening, Boolean(first.storage.enabled)]).toEqual([false, false]);
  });

  test('keeps the globals of a shared package, which will not run again', async () => {
    const files = {
      'main.cjs': `require('polyfill'); module.exports = { open: () => globalThis.polyfilled }`,
      'node_modules/polyfill/index.js': 'globalThis.polyfilled = true',
    };
    expect(await twice(files, ['polyfill'])).toEqual([true, true]);
    Reflect.deleteProperty(globalThis, 'polyfilled');
  });

  test('loads modules from the simulated disk, where the subject may also work', async () => {
    const seen = await twice({
      'main.cjs': `exports.open = async ({ dir, fs }) => {
        const before = process.cwd();
        process.chdir(dir);
        fs.writeFileSync('a.json', '1');
        fs.writeFileSync('b.mjs', 'export default 2');
        return [before, require(require('path').resolve('a')), (await import(dir + '/b.mjs')).default];
      }`,
    });
    expect(seen[1]).toEqual([process.cwd(), 1, 2]);
  });

  test("does not reload powercut's own files", async () => {
    const context = new URL('../../simulator/process/context.ts', import.meta.url);
    const [first] = await twice({
      'main.mjs': `import { callingBoot } from '${context.href}'; export default { open: () => callingBoot }`,
    });
    expect(first).toBe(callingBoot);
  });

  test('reloads graceful-fs and signal-exit without piling them up', async () => {
    const state = () => [
      Reflect.get(process, 'emit'),
      Reflect.get(process, 'cwd'),
      fs.close,
      process.listenerCount('SIGTERM'),
      Reflect.ownKeys(globalThis),
    ];
    const machine = machineOf(new URL('fixtures/hooks.mjs', import.meta.url));
    await openOnce(machine);
    const before = state();
    for (let boots = 0; boots < 20; boots++) expect(valueOf(await openOnce(machine))).toBe(1);
    expect(state()).toEqual(before);
  });
});

test("a frame is mapped through its file's source map", () => {
  const url = project({
    'dist/a.js': 'x;\ny;\n//# sourceMappingURL=a.js.map',
    'dist/a.js.map': manifest({ version: 3, sources: ['../src/a.ts'], names: [], mappings: 'AAAA;AAIA' }),
  });
  const file = fileURLToPath(new URL('../src/a.ts', url));
  expect(originalFrame({ file: url.href, line: 2, column: 1 })).toEqual({ file, line: 5, column: 1 });
});
