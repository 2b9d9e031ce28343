import { randomStream } from '../../../base/random.ts';

/** Ways to give the exported `x` the value N. */
const ASSIGNMENTS = [
  'x = N',
  'x++',
  'x ||= N',
  ';[x] = [N]',
  ';({ x } = { x: N })',
  ';({ a: [x = N] = [] } = {})',
  'for (x of [0, N]);',
  'for (x in { N: 0 });',
  'for ([...x] of [[N]]) {}',
  '{ let x = 0; x = N }',
  ';((x) => x++)(N)',
];
const DECLARATIONS = [
  'export let x = N',
  'export var x = N',
  '{ var x = N } export { x }',
  'let y = 0, x = N; export { x }',
];
const DEFAULTS = [
  'export default N',
  'export default function () {}',
  'export default class {}',
  'export { x as default }',
];

/** Imports each module in turn, and then looks at all that they export. */
const main = (count: number) => `import { log, look } from './log.mjs';
  const loaded = [];
  for (let at = 0; at < ${count}; at++) {
    await import('./m' + at + '.mjs').then((all) => loaded.push(all), (error) => log.push(['failed', at, error.name ?? error]));
    for (let ticks = 0; ticks < 100; ticks++) await 0;
  }
  for (const all of loaded) look('end', () => Object.entries(all).map(([name, value]) => [name, value?.name ?? typeof value]));
  export default log`;

const LOG = `export const log = [];
  export function look(at, read) {
    try { const value = read(); log.push([at, value?.name ?? value ?? null]) } catch (error) { log.push([at, error.name]) }
  }`;

/** A few modules that import each other in any shape, await, throw, and change what they export. */
export function moduleGraph(seed: number): Record<string, string> {
  const random = randomStream('module graph', seed);
  const below = (count: number) => Math.floor(random() * count);
  const pick = <T>(options: readonly T[]) => options[below(options.length)]!;
  const count = 2 + below(5);
  const [hasCycles, awaits, throws] = [random() < 0.6, random() < 0.6, random() < 0.2];
  const files = { 'main.mjs': main(count), 'log.mjs': LOG };

  for (let own = 0; own < count; own++) {
    const lines = [pick(DECLARATIONS), pick(DEFAULTS), `export function change() { ${pick(ASSIGNMENTS)} }`];
    const add = (line: string) => lines.splice(below(lines.length + 1), 0, line);
    add(`export { x as ${pick(['a', 'b', `only${own}`])} }`);
    add(`look('m${own}', () => 0)`);
    for (let edge = below(4); edge > 0 && (hasCycles || own + 1 < count); edge--) {
      const from = `from './m${hasCycles ? below(count) : own + 1 + below(count - own - 1)}.mjs'`;
      const [declaration, ...uses] = pick([
        [`import { x as i${edge}, change as c${edge} } ${from}`, `i${edge}`, `c${edge}()`, `({ i${edge} })`],
        [`import i${edge} ${from}`, `i${edge}`],
        [`import * as i${edge} ${from}`, `i${edge}.x`, `i${edge}.a`, `i${edge}.change()`, `Object.keys(i${edge})`],
        [`export * ${from}`],
        [`export { x as passed${edge} } ${from}`],
      ]);
      add(declaration!);
      for (const use of [...uses, ...uses]) add(`look('m${own} ${use}', () => ${use})`);
    }
    for (let times = awaits ? below(3) : 0; times > 0; times--) add('await 0');
    if (throws && random() < 0.3) add(`throw 'from m${own}'`);
    const text = [`import { look } from './log.mjs'`, ...lines].join('\n');
    files[`m${own}.mjs`] = text.replaceAll(/\bN\b/g, () => String(below(100)));
  }
  return files;
}
