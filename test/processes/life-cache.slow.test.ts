import fs from 'node:fs';
import { expect, test, vi } from 'vitest';
import { withHarness } from '../../api/open-machine.ts';
import { settingsOf } from '../../api/options.ts';
import { loadSource } from '../../api/source.ts';
import { randomStream } from '../../base/random.ts';
import { PROFILES } from '../../faults/profiles.ts';
import { FaultModel } from '../../histories/execute/fault-model.ts';
import { ChoicePath } from '../../histories/search/choice-path.ts';
import { assumeValid } from '../../histories/validate/validate.ts';
import { check } from '../../index.ts';
import { contractOf } from '../../model/contract.ts';
import { LifeCache } from '../../simulator/group/life-cache.ts';
import { Thread } from '../../simulator/group/thread.ts';
import { project } from '../cli/support.ts';

const ORDERS = 120;
/** A run with a patch never uses the cache. */
const NO_CHANGE = { insertions: [], skipped: [] };

/** The probe, the two operations of the other process, and the faults. */
const ROWS = [
  ['bytes', 'append', 'append', []],
  ['bytes', 'append', 'stretch', ['kill']],
  ['names', 'linkTwice', 'nothing', []],
  ['nlink', 'linkTwice', 'nothing', []],
  ['date', 'nothing', 'nothing', []],
  ['mtime', 'sameBytes', 'sameBytes', []],
  ['atime', 'nothing', 'nothing', []],
  ['touch', 'nothing', 'nothing', []],
  ['wait', 'nothing', 'wait', []],
  ['timer', 'nothing', 'nothing', []],
  ['events', 'append', 'append', []],
  ['slowFlush', 'append', 'append', []],
  ['flush', 'sameBytes', 'flush', ['eio']],
  ['flush', 'flush', 'flush', ['eio']],
  ['fill', 'stretch', 'fill', ['enospc']],
] as const;

test('a run that the cache speaks for is the same as one that the threads make, and needs them less', async () => {
  const source = await loadSource(new URL('probes.mjs', import.meta.url));
  const exchanges = vi.spyOn(Thread.prototype, 'exchange');
  const needed = { cached: 0, live: 0 };
  await withHarness(source, settingsOf(source.scenario, {}), async (harness) => {
    for (const [number, [probe, first, second, classes]] of ROWS.entries()) {
      const workload = { number, operations: [probe, first, 'nothing', second], ids: [0, 1, 2, 3] };
      const faults = classes.map((fault) => ({ fault }));
      const model = new FaultModel({ faults, profile: number % 2 ? PROFILES.ext4 : PROFILES.posix, depth: 1, seed: 1 });
      const run = async (side: keyof typeof needed, order: number) => {
        const random = randomStream(order, 'order');
        const path = new ChoicePath((options, topic) =>
          random() < (topic === 'fault' ? 0.15 : 0.4) ? Math.floor(random() * options) : 0,
        );
        const terms = { model, contract: contractOf('durable'), patch: side === 'live' ? NO_CHANGE : undefined };
        exchanges.mockClear();
        const { disk, marks, interleaving } = await assumeValid(harness, workload, terms).firstBoot(path);
        needed[side] += exchanges.mock.calls.length;
        return { effects: disk.log.effects, marks, turns: interleaving!.turns, choices: path.arities };
      };
      for (let order = 0; order < ORDERS; order++)
        expect(await run('cached', order), `${probe} in order ${order}`).toEqual(await run('live', order));
    }
  });
  expect(needed.cached).toBeLessThan(needed.live / 2);
  exchanges.mockRestore();
});

const sharing = (real: string, apply: string) => `import fs from 'node:fs';
  const real = ${JSON.stringify(real)};
  const load = (dir) => JSON.parse(fs.readFileSync(dir + '/list', 'utf8'));
  function add(dir, item, temporary = dir + '/' + process.pid) {
    fs.writeFileSync(temporary, JSON.stringify([...new Set([...load(dir), item])].sort()));
    fs.renameSync(temporary, dir + '/list');
  }
  export default {
    processes: 2,
    setup: ({ dir }) => fs.writeFileSync(dir + '/list', '[]'),
    open: ({ dir }) => dir,
    operations: ['a', 'b'],
    apply(dir, item) { ${apply} },
    read: load,
  };`;

test('processes that keep each other out by a real file do so in every order', async () => {
  const { dir, write } = project();
  write('s.mjs', sharing(`${dir}/lock`, 'fs.mkdirSync(real); try { add(dir, item); } finally { fs.rmdirSync(real); }'));
  const { findings, unexplored } = await check(`${dir}/s.mjs`, { faults: ['none'], out: false });
  expect([findings, unexplored.map(({ code }) => code)]).toEqual([[], ['real-write']]);
});

test.skipIf(!fs.existsSync('/proc/sys/kernel/random/uuid'))(
  'a process that names its files by real chance is checked without the cache (needs Linux)',
  async () => {
    const { dir, write } = project();
    write('plain.mjs', sharing('', 'add(dir, item);'));
    write('s.mjs', sharing('/proc/sys/kernel/random/uuid', "add(dir, item, dir + '/' + fs.readFileSync(real));"));
    const turnOff = vi.spyOn(LifeCache.prototype, 'turnOff');
    const { interleavings } = await check(`${dir}/plain.mjs`, { faults: ['none'], out: false });
    expect(turnOff).not.toHaveBeenCalled();
    expect(await check(`${dir}/s.mjs`, { faults: ['none'], out: false })).toMatchObject({
      findings: [{ kind: 'lost' }],
      interleavings,
    });
    expect(turnOff).toHaveBeenCalledOnce();
  },
);
