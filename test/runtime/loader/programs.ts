const manifest = (fields: object) => JSON.stringify(fields);

const ATTEMPT = `const attempt = (f) => { try { return f() } catch (error) { return error.code ?? error.name } };`;

/** Each is run by Node too, and must give the same default export. */
export const PROGRAMS: Record<string, Record<string, string>> = {
  'live bindings': {
    'main.mjs': `import { n, bump, pair, shadow } from './star.mjs'; import * as all from './star.mjs';
      const seen = [n]; bump(); seen.push(n, all.n, all.inner.n); pair(); shadow(); seen.push(n, Object.keys(all).sort());
      export default seen`,
    'star.mjs': `export * from './n.mjs'; export * as inner from './n.mjs'; export { default as x, n as 'a b' } from './n.mjs'`,
    'n.mjs': `export let n = 1, m; export function bump() { return n++ }
      export const pair = () => { [n, { m = 2 }] = [n + 10, {}] }
      export function shadow() { let n = 0; n = 99 }
      export default class {}
      [1].map(String)`,
  },
  cycles: {
    'main.mjs': `import { early, late } from './b.mjs'; export function hoisted() { return 'hoisted' }
      export const value = 'declared'; export default [early, late()]`,
    'b.mjs': `import { hoisted, value } from './main.mjs'; import anonymous from './c.mjs';
      export const early = hoisted() + anonymous(), late = () => value`,
    'c.mjs': `import './b.mjs'; export default function () { return typeof this }`,
  },
  'top-level await and order': {
    'main.mjs': `log.push('main'); import './slow.mjs'; import './quick.mjs'; import log from './log.mjs';
      for await (const x of [1]) log.push(x); export default (log)`,
    'slow.mjs': `import log from './log.mjs'; await (new Promise((r) => setTimeout(r, 5))); log.push('slow')`,
    'quick.mjs': `import log from './log.mjs'; log.push('quick')`,
    'log.mjs': `export default []`,
  },
  interop: {
    'main.mjs': `import whole, { named } from './a.cjs'; import { named as again } from './wrap.mjs';
      import data from './data.json' with { type: 'json' }; import { createRequire } from 'node:module';
      import { sep } from 'path'; const require = createRequire(import.meta.url);
      export default [whole.default, named, again, data, sep, require('./a.cjs') === whole, require('./e.mjs').default,
        require('./e.mjs').__esModule, (await whole.later()).default, whole.cycle, typeof __dirname]`,
    'a.cjs': `exports.__esModule = true; exports.default = 1; exports.named = 2; exports.cycle = require('./b');
      exports.later = () => import('./e.mjs'); return`,
    'b.js': `module.exports = [require('./a.cjs').named, require.main === module, this === exports]`,
    'wrap.mjs': `export * from './a.cjs'`,
    'e.mjs': `export default 'esm'`,
    'data.json': '\uFEFF{"a":1}',
  },
  packages: {
    'main.js': `import a from 'dual'; import b from '#own'; import c from 'dual/sub/x'; import d from './d.cjs';
      const missing = await import('absent').catch((error) => error.code);
      export default [a, b, c, d, missing, import.meta.resolve('dual'), import.meta.dirname]`,
    'package.json': manifest({ type: 'module', imports: { '#own': { node: './own.js' } } }),
    'own.js': `export default 'own'`,
    'd.cjs': `try { require('absent') } catch (error) { module.exports = [require('dual'), error.code] }`,
    'node_modules/dual/package.json': manifest({
      exports: { '.': { browser: './no.js', import: './i.mjs', require: './r.js' }, './sub/*': './lib/*.js' },
    }),
    'node_modules/dual/i.mjs': `export default 'import'`,
    'node_modules/dual/r.js': `module.exports = 'require'`,
    'node_modules/dual/lib/x.js': `module.exports = 'pattern'`,
  },
  'files as people save them': {
    'main #100%.mjs': `\uFEFFimport {\r\n  a,\r\n} from './é b.cjs';\r\nimport b from './bang.mjs?v=1';\r\nexport default ['😀', a, b, new Error().stack.split('\\n')[1].split(':').at(-2)] // end`,
    'é b.cjs': '#!/usr/bin/env node\r\nexports.a = 1',
    'bang.mjs': '#!/usr/bin/env node\nexport default import.meta.url',
  },
  'loops and patterns that assign': {
    'main.mjs': `import * as self from './main.mjs'; const seen = []; export let x = 0, y;
      for (x of [1, 2]); seen.push(self.x);
      for (x in { a: 1 }) seen.push(self.x);
      for ({ x, y = self.x } of [{ x: 3 }]) seen.push(self.y);
      for await ([x, ...y] of [[4, 5]]) seen.push(self.x, self.y);
      try { [x, y = null.a] = [6] } catch { seen.push(self.x) }
      for (var v of [7]) seen.push(self.v);
      for (var w = 8; w < 10; w++) seen.push(self.w);
      if (x) { var v = 11; seen.push(self.v) }
      eval('x = 12'); seen.push(self.x);
      export let a = 13, b = self.a; export { v, w }; export default [seen, b]`,
  },
  'left-out semicolons': {
    'main.mjs': `export let x = 0, f; const seen = []
      x++
      (() => seen.push(x))()
      f = () => {}
      [1].forEach((n) => seen.push(n))
      class A { a = x--
        ['b'] = 2 }
      export default [seen, new A(), f.name]`,
  },
  'an import that is read too early, or assigned to': {
    'main.mjs': `import { seen } from './b.mjs'; export let a = 1; export var v = 2; export class C {} export default seen`,
    'b.mjs': `import { a, v, C } from './main.mjs'; import * as all from './main.mjs'; ${ATTEMPT}
      export const seen = [() => a, () => typeof a, () => ({ a }), () => new C(), () => all.a, () => Object.keys(all),
        () => 'a' in all, () => v, () => ({ a: 1 }).a, () => { v = 1 }, () => { [v] = [1] }, () => v++,
        () => ((C) => C)(3)].map(attempt)`,
  },
  namespaces: {
    'main.mjs': `import * as all from './star.mjs'; ${ATTEMPT}
      const named = await import('./clash.mjs').catch((error) => error.name);
      const passed = await import('./passes.mjs').catch((error) => error.name);
      const circular = await import('./self.mjs').catch((error) => error.name);
      export default [Object.entries(all), named, passed, circular, Object.getPrototypeOf(all), all[Symbol.toStringTag],
        [() => { all.z = 1 }, () => { all.other = 1 }, () => delete all.z, () => delete all.other].map(attempt)]`,
    'star.mjs': `export const z = 0; export * from './a.mjs'; export * from './b.mjs'`,
    'a.mjs': `export const clash = 1, b = 2, same = 3; export default 4`,
    'b.mjs': `export const clash = 1, a = 2; export { same } from './a.mjs'`,
    'clash.mjs': `import { clash } from './star.mjs'`,
    'passes.mjs': `export { absent } from './a.mjs'`,
    'self.mjs': `export { x } from './self.mjs'`,
  },
  'the names of default exports': {
    'main.mjs': `import a from './a.mjs'; import b from './b.mjs'; import c from './c.mjs'; import d from './d.mjs';
      export default [a, b, c, d].map(({ name }) => name)`,
    'a.mjs': 'export default async function* () {}',
    'b.mjs': 'export default class {}',
    'c.mjs': 'export let n; export default (() => n++);',
    'd.mjs': 'export default (function own() {})',
  },
  "CommonJS's namespace, children and failures": {
    'main.mjs': `import * as a from './a.cjs'; import * as none from './none.cjs'; import count from './count.cjs';
      for (const _ of [1, 2]) await import('./throws.cjs').catch(() => {});
      export default [Object.keys(a), Object.keys(none), a.children, count]`,
    'a.cjs': `exports.z = 1; require('./none.cjs'); exports.children = module.children.length`,
    'none.cjs': 'module.exports = undefined',
    'count.cjs': 'module.exports = []',
    'throws.cjs': `require('./count.cjs').push(1); throw new Error()`,
  },
  'require of an ES module': {
    'main.cjs': `${ATTEMPT} const log = require('./log.cjs');
      module.exports = [attempt(() => require('./awaits.mjs')), log, Object.keys(require('./e.mjs')), require('./whole.mjs'),
        require('./cycle.mjs').seen]`,
    'log.cjs': 'module.exports = []',
    'awaits.mjs': `import './logs.mjs'; await 0`,
    'logs.mjs': `import log from './log.cjs'; log.push('ran')`,
    'e.mjs': 'export default 1; export const a = 2',
    'whole.mjs': `const a = 3; export { a as 'module.exports' }`,
    'cycle.mjs': `export { default as seen } from './back.cjs'`,
    'back.cjs': `${ATTEMPT} module.exports = attempt(() => require('./cycle.mjs'))`,
  },
  'a builtin that is patched': {
    'main.mjs': `import os, { hostname } from 'node:os'; import { syncBuiltinESMExports } from 'node:module';
      const original = os.hostname; os.hostname = () => 'patched'; const before = hostname === original;
      syncBuiltinESMExports(); const after = hostname(); os.hostname = original; syncBuiltinESMExports();
      export default [before, after]`,
  },
  'what a package does not offer': {
    'main.mjs': `export default await Promise.all(['p/hidden', '#none'].map((name) => import(name).catch((error) => error.code)))`,
    'package.json': manifest({ imports: { '#some': './main.mjs' } }),
    'node_modules/p/package.json': manifest({ exports: { '.': './p.js' } }),
  },
};

/** Imports `one` from ./one.mjs, and exports `get`, which calls it, and the global `seven`. */
const WASM =
  '0061736d010000000105016000017f021101092e2f6f6e652e6d6a73036f6e650000030201000606017f0041070b070f0203676574000105736576656e03000a0601040010000b';

export const WITH_WASM = {
  'main.mjs': `import * as all from './a.wasm'; export default [Object.keys(all), all.get(), all.seven]`,
  'one.mjs': 'export const one = () => 1',
  'a.wasm': Buffer.from(WASM, 'hex'),
};
