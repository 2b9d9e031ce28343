import { createRequire } from 'node:module';
import { expect, onTestFinished, test } from 'vitest';
import { installFs } from '../../simulator/fs/install.ts';
import { loadDefault } from '../../simulator/loader/load-default.ts';
import { machineOf, openOnce, project, valueOf } from './harness.ts';

installFs();

/** What `open` gives in each of so many boots, and the caveats at the end. */
async function reboots(source: string | URL, count = 8) {
  const machine = machineOf(typeof source === 'string' ? project({ 'main.cjs': source }) : source);
  const seen: unknown[] = [];
  for (let number = 1; number <= count; number++) seen.push(valueOf(await openOnce(machine, { number })));
  return { seen, caveats: Array.from(machine.caveats, ({ code, text }) => `${code}: ${text}`) };
}

function before(owner: object, key: PropertyKey, value: unknown) {
  Reflect.set(owner, key, value);
  onTestFinished(() => void Reflect.deleteProperty(owner, key));
}

const FORGOTTEN = { seen: Array(8).fill(1), caveats: [] };

test('a wrapper of reallyExit, which signal-exit leaves only in some boots, reaches no other', async () => {
  const source = `exports.open = () => {
    const wasWrapped = process.reallyExit.name === 'wrapper';
    if (process.pid % 1000 === 6) process.reallyExit = function wrapper() {};
    return wasWrapped ? 0 : 1;
  }`;
  expect(await reboots(source)).toEqual(FORGOTTEN);
});

test.each([
  'process',
  'process.versions',
  'process.stdout',
  'Math',
  'JSON.parse',
  'console',
  'performance',
  'TextEncoder',
  'crypto.subtle.constructor.prototype.__proto__',
  'Array.prototype',
  'Object.getPrototypeOf(Uint8Array)',
  'Object.getPrototypeOf([].values())',
  `require('node:path')`,
  `require('fs').promises`,
  `require('events').prototype`,
  `process.getBuiltinModule('util').types`,
  `Function('return this')()`,
])('a reboot forgets what was hung on %s', async (owner) => {
  const source = `exports.open = () => {
    const it = ${owner}, key = Symbol.for('left behind');
    if (!it[key]) Object.defineProperty(it, key, { value: { n: 0 } });
    return ++it[key].n;
  }`;
  expect(await reboots(source)).toEqual(FORGOTTEN);
});

test.each([
  `(require('module').n = (require('module').n ?? 0) + 1)`,
  `(process.exitCode = (process.exitCode ?? 0) + 1)`,
  `process.argv.push('left') - ${process.argv.length}`,
  `++require('events').defaultMaxListeners - 10`,
  `Number(delete Math.hypot && Math.cbrt && delete Math.cbrt)`,
  `(Object.setPrototypeOf(JSON, { n: (JSON.n ?? 0) + 1 }), JSON.n)`,
  `(Reflect.defineProperty(Math, 'n', { value: (Math.n ?? 0) + 1 }), Math.n)`,
  `(Object.defineProperties(Math, { n: { value: (Math.n ?? 0) + 1 } }), Math.n)`,
  `(globalThis.TextDecoder = { n: (TextDecoder.n ?? 0) + 1 }).n`,
  `(globalThis.performance = { n: (performance.n ?? 0) + 1 }).n`,
])('a reboot undoes %s', async (change) => {
  expect(await reboots(`exports.open = () => ${change}`)).toEqual(FORGOTTEN);
});

test.each([globalThis, process])('a reboot resets what is inside a global that was there before', async (owner) => {
  const earlier = { nested: { seen: new Map() } };
  before(owner, 'earlier', earlier);
  const source = `exports.open = () => {
    const { seen } = (globalThis.earlier ?? process.earlier).nested;
    return seen.set(seen.size, 1).size;
  }`;
  expect(await reboots(source)).toEqual(FORGOTTEN);
  expect(earlier.nested.seen.size).toBe(0);
});

class Counter {
  #count = 0;
  next() {
    return ++this.#count;
  }
}

test.each([globalThis, process])(
  'state that cannot be seen is a caveat, once the subject reaches it',
  async (owner) => {
    before(owner, 'counter', new Counter());
    expect(await reboots('exports.open = () => 1')).toEqual(FORGOTTEN);
    const { caveats } = await reboots('exports.open = () => (globalThis.counter ?? process.counter).next()');
    expect(caveats).toEqual([expect.stringMatching(/^outlives-reboot: \w+\.counter was there before/)]);
  },
);

test('a change that cannot be undone is a caveat', async () => {
  before(globalThis, 'earlier', {});
  const { caveats } = await reboots('exports.open = () => { earlier.n = 1; Object.freeze(earlier) }');
  expect(caveats).toEqual([expect.stringMatching(/^outlives-reboot: globalThis\.earlier\.n cannot be reset/)]);
});

test.each([
  [`process.getBuiltinModule('module').createRequire(__filename)('./state.cjs')`, true],
  [`eval('imp' + 'ort("./state.cjs")')`, Number.parseInt(process.versions.node) >= 22],
])("a module that Node's own loader holds is a caveat: %s", async (code, isTold) => {
  const { caveats } = await reboots(project({ 'main.cjs': `exports.open = () => ${code}`, 'state.cjs': '' }), 1);
  expect(caveats).toEqual(isTold ? [expect.stringContaining("./state.cjs was loaded by Node's own loader")] : []);
});

test.each([12, 70])('a change that is seen late, in %i boots, is a caveat and is undone', async (count) => {
  const source = `exports.open = () => (process.pid % 1000 < 10 ? 0 : (Math.n = (Math.n ?? 0) + 1))`;
  const late = [expect.stringMatching(/^outlives-reboot: globalThis\.Math\.n was changed late/)];
  const { seen, caveats } = await reboots(source, count);
  expect([seen.at(-1), caveats, 'n' in Math]).toEqual([count < 64 ? 3 : 1, late, false]);
});

test('a wrapper on process that only a late boot leaves in place is undone', async () => {
  const source = `exports.open = () => {
    process.on('SIGTERM', () => {});
    const { reallyExit } = process;
    process.reallyExit = Object.assign((code) => reallyExit(code), { n: (reallyExit.n ?? 0) + 1 });
    const { n } = process.reallyExit;
    if (process.pid % 1000 < 6) process.reallyExit = reallyExit;
    return n;
  }`;
  expect(await reboots(source)).toEqual(FORGOTTEN);
});

test.each([
  `try { fs.readFileSync(dir + '/absent') } catch { return Math.n = (Math.n ?? 0) + 1 }`,
  `return require('./late.cjs')`,
])('a late boot that does something new is watched: %s', async (code) => {
  const main = `exports.open = ({ dir, fs }) => { if (process.pid % 1000 < 6) return 1; ${code} }`;
  const url = project({ 'main.cjs': main, 'late.cjs': 'module.exports = Math.n = (Math.n ?? 0) + 1' });
  expect(await reboots(url)).toEqual(FORGOTTEN);
});

test('what a late error makes a boot hang on a builtin function is found by an audit', async () => {
  const source = `exports.open = ({ dir, fs }) => {
    try { if (process.pid % 1000 > 5) fs.readFileSync(dir + '/absent') } catch { Math.abs.n = 1 }
  }`;
  const { caveats } = await reboots(source);
  expect([caveats, 'n' in Math.abs]).toEqual([[expect.stringMatching(/Math\.abs\.n was changed late/)], false]);
});

test('a change that a late boot takes back itself is no caveat, even if something new happens meanwhile', async () => {
  const source = `exports.open = ({ dir, fs }) => {
    Math.n = 1;
    try { if (process.pid % 1000 > 5) fs.readFileSync(dir + '/absent') } catch {}
    delete Math.n;
    return 1;
  }`;
  expect(await reboots(source)).toEqual(FORGOTTEN);
});

test("a scenario's polyfills serve its model between boots, and each boot starts without them", async () => {
  onTestFinished(() => void Reflect.deleteProperty(Math, 'double'));
  const url = project({
    'main.cjs': `const was = 'double' in Math; Math.double ??= (n) => 2 * n;
      module.exports = { open: () => Number(!was), step: (n) => Math.double(n) }`,
  });
  const scenario = await loadDefault(url);
  expect(await reboots(url)).toEqual(FORGOTTEN);
  expect(scenario.step(2)).toBe(4);
});

test('graceful-fs and signal-exit give no caveat, whether or not the host has loaded them too', async () => {
  const url = new URL('fixtures/hooks.mjs', import.meta.url);
  expect(await reboots(url)).toEqual(FORGOTTEN);
  for (const name of ['graceful-fs', 'signal-exit']) createRequire(url)(name);
  expect(await reboots(url)).toEqual(FORGOTTEN);
});
