import { beforeEach, expect, test } from 'vitest';
import { needs } from '../needs.ts';
import { filesOf, puppet, recoverOn } from './puppet.ts';

const run = puppet();
const recover = (code: string, lost?: boolean) => recoverOn(run, code, lost);
beforeEach((context) => needs(context, 'strace'));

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
