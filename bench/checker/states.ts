// Distinct crash states a second, against writing each state out, recovering and removing it.
import fs from 'node:fs';
import { Volume } from 'memfs';
import { namesPresent, writeFlushedFiles } from './names.ts';

// Taken before powercut is loaded, so that the baseline does not pay for its routing.
const realFs = { ...fs };
const { check, insist, medians, tell } = await import('./measure.ts');

const NAMES = 15;
const STATES = 2 ** NAMES;
const EAGER_STATES = 1024;

function eagerly(disk: typeof realFs, root: string): void {
  for (let number = 0; number < EAGER_STATES; number++) {
    // An odd multiplier spreads the sample evenly over all states.
    const state = (number * 20_011) % STATES;
    const dir = `${root}/state`;
    disk.mkdirSync(dir);
    writeFlushedFiles(disk, dir);
    for (let name = 0; name < NAMES; name++) if (state & (1 << name)) disk.writeFileSync(`${dir}/name-${name}`, '');
    insist(namesPresent(disk, dir, NAMES) === state, 'the state that was written');
    disk.rmSync(dir, { recursive: true });
  }
}

async function lazily(): Promise<void> {
  const { exhaustive, recoveries } = await check(new URL('names.ts', import.meta.url), { out: false });
  insist(exhaustive && recoveries >= STATES, 'every state, under the default budget');
}

const root = realFs.mkdtempSync('/dev/shm/powercut-bench-');
try {
  const [lazy, tmpfs, memfs] = (await medians(
    5,
    lazily,
    () => eagerly(realFs, root),
    () => eagerly(new Volume() as unknown as typeof realFs, ''),
  )) as [number, number, number];
  tell('powercut', STATES / lazy, 'states/s');
  tell('eager, on tmpfs', EAGER_STATES / tmpfs, 'states/s');
  tell('eager, on memfs', EAGER_STATES / memfs, 'states/s');
  tell('powercut against tmpfs', STATES / lazy / (EAGER_STATES / tmpfs), 'times', '50 or more');
  tell('powercut against memfs', STATES / lazy / (EAGER_STATES / memfs), 'times');
} finally {
  realFs.rmSync(root, { recursive: true });
}
