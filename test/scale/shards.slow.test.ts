import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Exploration } from '../../histories/search/exploration.ts';
import { byScenario, merge } from '../../api/shards/merge.ts';
import { Partition } from '../../histories/search/partition.ts';
import { readShards } from '../../formats/shard.ts';
import { randomStream } from '../../base/random.ts';
import { check, outcomes, type Options, type Report } from '../../index.ts';
import { filesIn, powercut, scratch, subject } from './command.ts';

const shardsOf = (name: string, count: number, options: Options = {}) =>
  Promise.all(
    Array.from({ length: count }, (_, at) =>
      check(subject(name), { ...options, out: false, shard: `${at + 1}/${count}` }),
    ),
  );

function mergeTexts(texts: string[], out: string | false = false) {
  const folder = scratch();
  const files = texts.map((text, at) => (writeFileSync(join(folder, `${at}.json`), text), join(folder, `${at}.json`)));
  return byScenario(files.flatMap(readShards)).map((shards) => merge(shards, out))[0]!;
}

const json = (reports: Report[]) => reports.map((report) => JSON.stringify(report));

describe('shards together equal the whole', () => {
  test.for<[string, number, Options]>([
    ['sound', 3, {}],
    ['sound', 1, { faults: ['kill'] }],
    ['sound', 2, { faults: ['lost-flush', 'eio:call=mkdir'] }],
    ['sound', 2, { faults: ['power', 'kill'], depth: 2 }],
    ['sound', 3, { search: 'random', states: 50, depth: 2 }],
    ['careless', 4, { budget: 60 }],
    ['twoKinds', 2, { faults: ['power'], budget: 60 }],
    ['generated', 2, { faults: ['power'], runs: 16, budget: 60 }],
    ['generated', 3, { faults: ['power'], runs: 2, budget: 60 }],
    ['needle', 3, { budget: 60 }],
  ])('%s in %i shards, %j', async ([name, count, options]) => {
    const out = scratch();
    const whole = await check(subject(name), { ...options, out });
    const files = filesIn(out);
    const shards = await shardsOf(name, count, options);
    const merged = mergeTexts(json(shards.toReversed()), out);
    expect({ ...merged, recoveries: 0 }).toEqual(JSON.parse(JSON.stringify({ ...whole, recoveries: 0 })));
    expect(filesIn(out)).toEqual(files);
    expect(whole.verdict).toBe(name === 'sound' ? 'pass' : 'fail');
    for (const [at, shard] of shards.entries()) {
      expect(shard.shard).toMatchObject({ index: at + 1, count });
      expect(shard.exhaustive).toBe(count === 1);
      if (count > 1) expect(shard.states).toBeLessThan(whole.states * 0.8);
    }
  });

  test('every leaf of any tree is counted once, whatever workers each shard has', () => {
    for (let seed = 0; seed < 20; seed++) {
      const leavesOf = (partition = Partition.WHOLE) => {
        const leaves: string[] = [];
        for (
          const exploration = new Exploration(() => randomStream(seed, partition.index), partition, seed);
          !exploration.isDone;
        ) {
          const { path } = exploration;
          for (let depth = 0, hash = seed; depth < 3 + (seed % 7) && (depth < 2 || hash % 11 > 0); depth++)
            hash = (hash * 31 + path.choose(2 + (hash % 2), seed % 2 ? 'data' : 'order') + 1) % 1009;
          if (exploration.finish()) leaves.push(path.picks.join());
        }
        return leaves;
      };
      const count = 2 + (seed % 3);
      const parts = Array.from({ length: count }, (_, index) => {
        const [shard, workers] = [new Partition(index, count), index + 1];
        return Array.from({ length: workers }, (_, worker) => leavesOf(shard.forWorker(worker, workers)));
      });
      expect(parts.flat(2).sort()).toEqual(leavesOf().sort());
    }
  });
});

test('merge refuses what does not make one whole, and names it', async () => {
  const options = { faults: ['kill'] } as const;
  const [one, two] = json(await shardsOf('sound', 2, options)) as [string, string];
  const second = async (name: string, changes: Options) =>
    JSON.stringify(await check(subject(name), { ...options, shard: '2/2', out: false, ...changes }));
  const pretty = `\uFEFF${JSON.stringify(JSON.parse(one), null, 2).replaceAll('\n', '\r\n')}\r\n`;
  expect(mergeTexts([pretty, two])).toEqual(mergeTexts([`${one}\n${two}\n`]));

  const rewritten = join(scratch(), 'other.mjs');
  const name = JSON.stringify(JSON.parse(one).scenario);
  writeFileSync(
    rewritten,
    `import all from '${subject('').href.slice(0, -1)}'; export default { ...all.careless, name: ${name} };`,
  );
  const otherCode = JSON.stringify(await check(rewritten, { ...options, shard: '2/2', out: false }));
  const refusals: [string[], RegExp][] = [
    [[one], /Shard 2\/2 is missing/],
    [[one, await second('careless', {})], /Shard 2\/2 is missing/],
    [[one, two, two], /Shard 2\/2 is repeated: in .*1\.json and .*2\.json/],
    [[one, await second('sound', { seed: 2 })], /1\.json does not match .*0\.json: its seed is 2, not 1/],
    [[one, await second('sound', { fs: 'xfs' })], /its fs is/],
    [[one, await second('sound', { faults: ['power'] })], /its faults is/],
    [[one, await second('sound', { shard: '2/3' })], /its number of shards is 3, not 2/],
    [[one, otherCode], /made other calls/],
    [[one, await second('sound', { shard: undefined })], /1\.json is the report of a whole search/],
    [[one, two.replace(/"version":"[^"]*"/, '"version":"0.0.0"')], /1\.json was made by powercut version 0\.0\.0/],
    [[one, two.replace('"states":', '"states":1')], /1\.json is damaged: its checksum/],
    [[one, two.slice(0, -20)], /1\.json is damaged: it is not JSON/],
    [[one, '{"a":1}'], /1\.json is damaged: it is not a report/],
    [[one, '\n'], /1\.json is empty/],
  ];
  for (const [texts, message] of refusals) expect(() => mergeTexts(texts)).toThrow(message);
});

test('a shard that was cut short leaves the whole not exhaustive', async () => {
  const stopped = await check(subject('hugeCut'), { shard: '2/2', signal: AbortSignal.abort() });
  const merged = mergeTexts(json([await check(subject('hugeCut'), { shard: '1/2' }), stopped]));
  expect(merged).toMatchObject({ exhaustive: false, bound: { reason: 'interrupt' } });
});

test('the command merges several scenarios, with only the reports at hand', async () => {
  const [here, there] = [scratch(), scratch()];
  const targets = [subject('sound').href, subject('careless').href, '--faults', 'power', '--json'];
  mkdirSync(join(there, 'reports'));
  for (const index of [1, 2]) {
    const { stdout } = await powercut(here, ['check', ...targets, '--shard', `${index}/2`, '--workers', `${index}`]);
    writeFileSync(join(there, `${index}.json`), stdout);
  }
  const merged = await powercut(there, ['merge', '1.json', '2.json', '--json', '--junit', 'reports/junit.xml']);
  expect(merged.status).toBe(1);
  expect(merged.reports).toMatchObject([
    { verdict: 'pass', exhaustive: true, states: (await check(subject('sound'), { faults: ['power'] })).states },
    { verdict: 'fail', exhaustive: true },
  ]);
  expect(filesIn(join(there, 'reports'))['junit.xml']).toContain('<failure');
  expect((await powercut(there, ['replay', merged.reports[1].findings[0].replay])).status).toBe(1);
  expect(await powercut(there, ['merge', '1.json'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('2/2 is missing'),
  });
});

test('one shard does not pass for all the outcomes', async () => {
  await expect(outcomes(subject('sound'), { shard: '1/2' })).rejects.toThrow(/only a share/);
  expect(await outcomes(subject('sound'), { shard: '1/2', partial: true })).not.toEqual([]);
});

test('workers also run from source', async () => {
  const report = await check(subject('hugeCut'), { workers: 2, budget: 100 });
  expect(report).toMatchObject({ exhaustive: true, states: (await check(subject('hugeCut'), { budget: 100 })).states });
});
