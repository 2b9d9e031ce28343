// Real work ends in the order of Node's thread pool. The subject hears of it in the order in which it began.
import { startImmediate } from './patches/timers.ts';
import { LoopTask } from './timer.ts';
import type { VirtualProcess } from './virtual-process.ts';

type Deliver = () => void;

function beginJob(boot: VirtualProcess): (deliver: Deliver) => void {
  const release = boot.external();
  const place = new LoopTask(undefined, boot.actor);
  boot.loop.defer(place);
  return (deliver) => {
    if (boot.loop.holds(place)) place.callback = deliver;
    else startImmediate(boot, deliver);
    release();
  };
}

/** `start` begins real work, and gives its results to the function that it gets. */
export function callbackInOrder<Result>(
  boot: VirtualProcess,
  start: (ended: (...results: unknown[]) => void) => Result,
  callback: (...results: unknown[]) => unknown,
): Result {
  let finish = (deliver: Deliver): void => deliver();
  const result = start((...results) => finish(() => callback(...results)));
  finish = beginJob(boot);
  return result;
}

export function promiseInOrder<Result>(boot: VirtualProcess, promise: Promise<Result>): Promise<Result> {
  const finish = beginJob(boot);
  return new Promise((resolve) => {
    const deliver = (): void => resolve(promise);
    const settled = (): void => {
      // A module that outlives the boot may have kept the promise, as it does for compiled WebAssembly.
      if (!boot.alive) return deliver();
      boot.onStop(deliver);
      finish(deliver);
    };
    promise.then(settled, settled);
  });
}
