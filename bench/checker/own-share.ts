// Whose code runs during `check store`. A sample belongs to the innermost frame that is the checker's or the subject's.
import type { Profiler } from 'node:inspector';
import { Session } from 'node:inspector/promises';
import { check, insist, tell } from './measure.ts';

const DIST = new URL('../../dist/', import.meta.url).href;

function ownerOf({ url }: Profiler.ProfileNode['callFrame']): 'checker' | 'subject' | undefined {
  if (!url.startsWith(DIST)) return /parquet-wasm|apache-arrow|msgpack|^wasm:/.test(url) ? 'subject' : undefined;
  return /^(storage|scenarios)\//.test(url.slice(DIST.length)) ? 'subject' : 'checker';
}

const profiler = new Session();
profiler.connect();
await profiler.post('Profiler.enable');
await profiler.post('Profiler.start');
const { exhaustive } = await check(new URL('scenarios/store/scenario.js', DIST), { out: false });
const { nodes } = (await profiler.post('Profiler.stop')).profile;
insist(exhaustive, 'an exhaustive check');

const byId = new Map(nodes.map((node) => [node.id, node]));
const samples = { checker: 0, subject: 0, neither: 0 };
const entries = new Map<string, number>();
function visit({ callFrame, hitCount = 0, children = [] }: Profiler.ProfileNode, above: keyof typeof samples): void {
  if (callFrame.url.startsWith('node:internal/modules/')) return;
  const owner = ownerOf(callFrame) ?? above;
  const entry = `${callFrame.functionName} ${callFrame.url.replace(DIST, '')}`;
  samples[owner] += hitCount;
  if (owner === 'checker') entries.set(entry, (entries.get(entry) ?? 0) + hitCount);
  for (const child of children) visit(byId.get(child)!, owner);
}
visit(nodes[0]!, 'neither');

// Garbage collection and the loading of modules are left out of both sides.
const total = samples.checker + samples.subject;
tell("powercut's own share of check store", (100 * samples.checker) / total, '%', '33 or less');
for (const [entry, count] of [...entries].sort((a, b) => b[1] - a[1]).slice(0, Number(process.argv[2] ?? 3))) {
  tell(`  ${entry}`, (100 * count) / total, '%');
}
