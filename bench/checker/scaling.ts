// How time grows with the operations, and with data that recovery does not read.
import fs from 'node:fs';
import type { Scenario } from '../../index.ts';
import { check, insist, medians, tell } from './measure.ts';
import { scattered } from './names.ts';

function saves(count: number): Scenario<string, number, number> {
  return {
    setup: ({ dir }) => fs.writeFileSync(`${dir}/value`, '0'),
    open: ({ dir }) => dir,
    operations: Array.from({ length: count }, (_, place) => place + 1),
    apply(dir, value) {
      fs.writeFileSync(`${dir}/value.tmp`, `${value}`, { flush: true });
      fs.renameSync(`${dir}/value.tmp`, `${dir}/value`);
      const fd = fs.openSync(dir, 'r');
      fs.fsyncSync(fd);
      fs.closeSync(fd);
    },
    read: (dir) => Number(fs.readFileSync(`${dir}/value`, 'utf8')),
    model: { initial: 0, step: (_, value) => value },
    faults: ['power', 'kill'],
    depth: 1,
  };
}

function withBallast(files: number): ReturnType<typeof scattered> {
  const block = Buffer.alloc(65_536, 'x');
  const setup = ({ dir }: { dir: string }): void => {
    for (let file = 0; file < files; file++) fs.writeFileSync(`${dir}/ballast-${file}`, block);
  };
  return { ...scattered(15), setup };
}

function checking<System>(scenario: Scenario<System, number, number>): () => Promise<void> {
  return async () => {
    const { verdict, exhaustive } = await check(scenario, { out: false, budget: 600 });
    insist(verdict === 'pass' && exhaustive, 'an exhaustive pass');
  };
}

const [short, long] = (await medians(3, checking(saves(300)), checking(saves(3000)))) as [number, number];
tell('3,000 operations against 300', long / short, 'times', '15 or less');
const learned = (count: number): ReturnType<typeof saves> => ({ ...saves(count), model: undefined, idempotent: true });
const [few, many] = (await medians(1, checking(learned(300)), checking(learned(3000)))) as [number, number];
tell('the same with no model', many / few, 'times', '15 or less');
const [light, heavy] = (await medians(3, checking(withBallast(20)), checking(withBallast(200)))) as [number, number];
tell('32,768 recoveries beside 12.5 MiB of unread data, against 1.25 MiB', heavy / light, 'times', 'about 1');
