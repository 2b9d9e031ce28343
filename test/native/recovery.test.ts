import { beforeEach, expect, test } from 'vitest';
import { mildest, type Choose } from '../../faults/choose.ts';
import { PowerView } from '../../faults/crash/power-view.ts';
import { Disk } from '../../faults/disk/disk.ts';
import { PROFILES, rulesOf } from '../../faults/profiles.ts';
import { needs } from '../needs.ts';
import { filesOf, puppet } from './puppet.ts';

const run = puppet();
beforeEach((context) => needs(context, 'strace'));

/** Three unflushed files, each of two sectors. Counts the choices that a recovery causes, all of them "lost". */
async function recover(code: string, lost = true) {
  const { disk: before } = await run(`for (const name of 'abc') fs.writeFileSync(dir + '/' + name, 'x'.repeat(1024))`);
  const topics: string[] = [];
  const choose: Choose = (options, topic) => (topics.push(topic), lost ? options - 1 : 0);
  const view = new PowerView(before.base, before.log, before.log.effects.length, rulesOf(PROFILES.posix), choose);
  const settings = { disk: new Disk(view, 2), number: 2, last: true, peek: () => view.fork(mildest) };
  return { ...(await run(code, settings)), topics };
}

test.for([
  ['return 0', []],
  [`fs.existsSync(dir + '/a')`, ['added']],
  [`fs.statSync(dir + '/a')`, ['added', 'size']],
  ['fs.readdirSync(dir)', ['added', 'added', 'added']],
  [`fs.readSync(fs.openSync(dir + '/a'), Buffer.alloc(4), 0, 4, 600)`, ['added', 'size', 'data']],
  [`run('cat', 'b')`, ['added', 'size', 'data', 'data']],
] as const)('%s decides only %j', async ([code, topics]) => {
  expect((await recover(code, false)).topics).toEqual(topics);
});

test('a run on a wrong guess is void, with its effects', async () => {
  const { disk, result } = await recover(`
    const found = fs.existsSync(dir + '/a');
    fs.writeFileSync(dir + (found ? '/found' : '/missing'), '');
    return found`);
  expect(result).toEqual({ status: 'returned', value: false });
  expect(filesOf(disk)).toEqual({ missing: '' });
});

test('the same answers do not run again', async () => {
  const code = `return [fs.existsSync(dir + '/a'), Math.random()]`;
  const [kept, lost] = [await recover(code, false), await recover(code)];
  expect([kept.result, lost.result]).toMatchObject([{ value: { 0: true } }, { value: { 0: false } }]);
  expect((await recover(code)).result).toEqual(lost.result);
});

test('a recovery that never ends has hung', async () => {
  expect((await recover('for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)')).result).toEqual({
    status: 'hung',
  });
  expect(run.caveats()).toContain('native-timeout');
  expect((await recover('return 1')).result).toEqual({ status: 'returned', value: 1 });
});
