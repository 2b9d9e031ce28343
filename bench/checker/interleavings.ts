// Interleavings of two processes a second, over whole checks: with their start, the search and the recoveries.
import { check, insist, medians, tell } from './measure.ts';

const url = new URL('shared-config.ts', import.meta.url);

let count = 0;
const [seconds] = await medians(3, async () => {
  const report = await check(url, { faults: ['none'], budget: 600, out: false });
  insist(report.exhaustive, 'every order');
  count = report.interleavings!.count;
});
tell(`${count} interleavings of shared-config`, count / seconds!, 'a second', '500 or more');
