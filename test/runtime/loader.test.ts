// Holds the loader against Node's own. POWERCUT_SWEEP multiplies the generated graphs, and POWERCUT_SEED gives the first.
import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { loadDefault } from '../../simulator/loader/load-default.ts';
import { loadPlain } from '../../simulator/loader/load-plain.ts';
import { project } from './harness.ts';
import { moduleGraph } from './loader/graphs.ts';
import { PROGRAMS, WITH_WASM } from './loader/programs.ts';

const SWEEP = Number(process.env.POWERCUT_SWEEP ?? 1);
const SEED = Number(process.env.POWERCUT_SEED ?? 0);

const asJson = (value: unknown) => JSON.parse(JSON.stringify(value));

/** The default export of each module, as Node gives it. */
function byNode(urls: URL[]): unknown[] {
  const script = `const all = []; for (const url of process.argv.slice(1)) all.push((await import(url)).default);
    console.log(JSON.stringify(all))`;
  const words = ['--no-warnings', '--input-type=module', '-e', script, ...urls.map(String)];
  return JSON.parse(execFileSync(process.execPath, words, { encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 28 }));
}

/** V8 itself aborts on a few graphs. Those give nothing. */
function byNodeIfItCan(urls: URL[]): unknown[] {
  try {
    return byNode(urls);
  } catch (error) {
    if (!error.signal) throw error;
    const half = urls.length >> 1;
    return half === 0 ? [undefined] : [urls.slice(0, half), urls.slice(half)].flatMap(byNodeIfItCan);
  }
}

test.each(Object.entries(PROGRAMS))('as in Node: %s', async (_, files) => {
  const url = project(files);
  const [expected] = byNode([url]);
  expect(asJson(await loadDefault(url))).toEqual(expected);
  expect(asJson(await loadPlain(url))).toEqual(expected);
});

test('WebAssembly is imported as from Node 24.5', async () => {
  const url = project(WITH_WASM);
  const expected = [['get', 'seven'], 1, 7];
  expect(await loadDefault(url)).toEqual(expected);
  if (Number.parseInt(process.versions.node) >= 24) expect(byNode([url])).toEqual([expected]);
});

test('as in Node: generated graphs of modules', { timeout: 30_000 * SWEEP }, async () => {
  const graphs = Array.from({ length: 80 * SWEEP }, (_, at) => moduleGraph(SEED + at));
  const urls = graphs.map(project);
  const expected = byNodeIfItCan(urls);
  expect(expected.filter(Boolean).length).toBeGreaterThan(0.9 * urls.length);
  for (const [at, url] of urls.entries()) {
    if (!expected[at]) continue;
    const { 'main.mjs': _, 'log.mjs': __, ...modules } = graphs[at]!;
    const told = `seed ${SEED + at}\n${Object.entries(modules).flat().join('\n\n')}\n`;
    expect(asJson(await loadPlain(url)), told).toEqual(expected[at]);
  }
});
