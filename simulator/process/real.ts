import timers from 'node:timers';

/** Node's own functions, taken before any patch. */
export const real = {
  setImmediate: timers.setImmediate,
  setTimeout: timers.setTimeout,
  clearTimeout: timers.clearTimeout,
  wait: Atomics.wait,
  now: performance.now.bind(performance),
};
