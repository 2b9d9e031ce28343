import { GCProfiler, getHeapSpaceStatistics } from 'node:v8';

/**
 * The interpreter alone allocates the same every time, where a compiler removes some allocations when it gets round to
 * it. The young generation holds a whole measurement, so nothing is collected during one.
 */
export const NODE_FLAGS = [
  '--expose-gc',
  '--no-opt',
  '--no-maglev',
  '--no-sparkplug',
  '--no-flush-bytecode',
  '--no-lazy-feedback-allocation',
  '--no-allocation-site-pretenuring',
  '--single-threaded-gc',
  '--hash-seed=1',
  '--random-seed=1',
  '--min-semi-space-size=256',
  '--max-semi-space-size=256',
];

// With a pool, buffers are counted in steps of 8 KiB.
Buffer.poolSize = 0;

/** Every object is born young. The old generation's size moves in blocks, so it is left out. */
function held(): number {
  const young = getHeapSpaceStatistics().filter(({ space_name }) => space_name.startsWith('new_'));
  return young.reduce((sum, space) => sum + space.space_used_size, process.memoryUsage().arrayBuffers);
}

/** The result gives the bytes allocated since, on the heap and in buffers. */
export function startMeasuring(): () => number {
  gc!();
  gc!();
  const profiler = new GCProfiler();
  profiler.start();
  const before = held();
  return () => {
    const bytes = held() - before;
    if (profiler.stop().statistics.length > 0) throw new Error('Garbage was collected: the probe allocates too much.');
    return bytes;
  };
}
