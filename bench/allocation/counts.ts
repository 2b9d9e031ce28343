// Prints, as JSON, the counts that must not change unnoticed. The argument is the folder of a build.
import type * as Storage from '../../storage/index.ts';
import { built } from './built.ts';
import { transaction, withStore } from './store.ts';

/** A limit on states, and none on time, makes a search the same on every machine. */
const STATES = 500;

const counts: Record<string, Record<string, number>> = {};

for (const [name, nodes, bulk] of [
  ['delta commit of 1 node', 1, false],
  ['delta commit of 100 nodes', 100, false],
  ['bulk commit of 100 nodes', 100, true],
] as const) {
  counts[name] = await withStore(await built<typeof Storage>('storage/index'), async (store, tallies) => {
    await store.commit(transaction(0, 1));
    Object.assign(tallies, { flushes: 0, bytes: 0 });
    await store.commit(transaction(1, nodes), { bulk });
    return { ...tallies };
  });
}

await built('register');
const { builtIn, builtInNames } = await built<typeof import('../../scenarios/built-ins.ts')>('scenarios/built-ins');
const { settingsOf } = await built<typeof import('../../api/options.ts')>('api/options');
const { loadSource } = await built<typeof import('../../api/source.ts')>('api/source');
const { withHarness } = await built<typeof import('../../api/open-machine.ts')>('api/open-machine');
const { planOf } = await built<typeof import('../../api/plan.ts')>('api/plan');
const { search } = await built<typeof import('../../histories/search/search.ts')>('histories/search/search');
for (const name of await builtInNames()) {
  const source = await loadSource(builtIn(name));
  const settings = { ...settingsOf(source.scenario, { states: STATES }), budget: undefined };
  const { coverage } = await withHarness(source, settings, (harness) => search(harness, planOf(settings)));
  counts[`check ${name}`] = { states: coverage.states, recoveries: coverage.recoveries };
}
console.log(JSON.stringify(counts));
