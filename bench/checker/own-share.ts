// How much of `check store` is the checker's own code, and which functions that is.
import { check, insist, tell } from './measure.ts';
import { sharesOf, type Owner } from './profile.ts';

const DIST = new URL('../../dist/', import.meta.url).href;

function ownerOf(url: string): Owner | undefined {
  if (!url.startsWith(DIST)) return /parquet-wasm|apache-arrow|msgpack|^wasm:/.test(url) ? 'subject' : undefined;
  return /^(storage|scenarios)\//.test(url.slice(DIST.length)) ? 'subject' : 'checker';
}

const { samples, entries } = await sharesOf(async () => {
  const { exhaustive } = await check(new URL('scenarios/store/scenario.js', DIST), { out: false });
  insist(exhaustive, 'an exhaustive check');
}, ownerOf);

// Garbage collection and the loading of modules are left out of both sides.
const total = samples.checker + samples.subject;
tell("powercut's own share of check store", (100 * samples.checker) / total, '%');
for (const [entry, count] of [...entries].sort((a, b) => b[1] - a[1]).slice(0, Number(process.argv[2] ?? 3))) {
  tell(`  ${entry}`, (100 * count) / total, '%');
}
