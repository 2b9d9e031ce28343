// Live memory, after a full collection: for a sparse file, and over a million recoveries.
import fs from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { check, insist, tell } from './measure.ts';
import { scattered } from './names.ts';

setFlagsFromString('--expose-gc');
const collect: () => void = runInNewContext('gc');

function liveMiB(): number {
  collect();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return (heapUsed + arrayBuffers) / 2 ** 20;
}

async function peakWithFileOf(size: number): Promise<number> {
  let peak = 0;
  const { verdict } = await check(
    {
      setup({ dir }) {
        fs.writeFileSync(`${dir}/sparse`, '');
        fs.truncateSync(`${dir}/sparse`, size);
      },
      open: ({ dir }) => fs.openSync(`${dir}/sparse`, 'r+'),
      operations: ['a', 'b'],
      apply(fd, letter) {
        fs.writeSync(fd, letter, size - 1);
        fs.fsyncSync(fd);
      },
      read(fd) {
        const last = Buffer.alloc(1);
        fs.readSync(fd, last, 0, 1, size - 1);
        peak = Math.max(peak, liveMiB());
        return last[0];
      },
    },
    { out: false, faults: ['power', 'kill'] },
  );
  insist(verdict === 'pass', 'a pass');
  return peak;
}

await peakWithFileOf(4096);
const small = await peakWithFileOf(4096);
tell(
  'memory with a 1 GiB sparse file, against a 4 KiB one',
  (await peakWithFileOf(2 ** 30)) / small,
  'times',
  'about 1',
);

const peaks = [0, 0];
const { recoveries } = await check(
  { ...scattered(20), faults: ['power:call=create:nth=20'] },
  {
    out: false,
    budget: 3600,
    onProgress(progress) {
      const half = progress.recoveries < 2 ** 19 ? 0 : 1;
      peaks[half] = Math.max(peaks[half]!, liveMiB());
    },
  },
);
insist(recoveries >= 2 ** 20, 'a million recoveries');
tell('peak memory over a million recoveries', Math.max(...peaks), 'MiB');
tell('the second half million against the first', peaks[1]! / peaks[0]!, 'times', 'about 1');
