import asyncHooks, { AsyncResource, createHook } from 'node:async_hooks';
import type { RealTimer } from './loop.ts';
import { compressInLoop } from './patches/zlib.ts';
import { callingProcess, type VirtualProcess } from './virtual-process.ts';

/** Requests that call back exactly once. Node's own `import()` reads files with the first two. */
const REQUESTS = new Set([
  'FSREQPROMISE',
  'FILEHANDLECLOSEREQ',
  'GETADDRINFOREQWRAP',
  'GETNAMEINFOREQWRAP',
  'QUERYWRAP',
]);
const NODE_RESOURCES = Reflect.get(asyncHooks, 'asyncWrapProviders') as Record<string, number>;

const awaited = new Map<number, () => void>();
const callbackHook = createHook({ after: (id) => awaited.get(id)?.() });

function awaitCallback(boot: VirtualProcess, id: number, kind: 'jobs' | 'handles'): void {
  const release = boot.loop.hold(kind);
  const finish = (): void => {
    release();
    if (awaited.delete(id) && awaited.size === 0) callbackHook.disable();
  };
  awaited.set(id, finish);
  callbackHook.enable();
  boot.onStop(finish);
}

let made = 0;
let watchers = 0;

/** Sees the real async work that no patched function started. */
const resourceHook = createHook({
  init(id: number, type: string, _: number, resource: object): void {
    made++;
    if (type === 'PROMISE' || type === 'TickObject' || resource instanceof AsyncResource) return;
    const boot = callingProcess();
    if (!boot?.alive) return;
    if (type === 'ZLIB') compressInLoop(boot, resource);
    else if (type === 'Timeout' || type === 'Immediate') boot.loop.noteRealTimer(resource as RealTimer);
    else if (REQUESTS.has(type)) awaitCallback(boot, id, 'jobs');
    // What Node does not know is an addon's.
    else if (!(type in NODE_RESOURCES)) awaitCallback(boot, id, 'handles');
  },
});

/** Grows with every promise, tick and other async resource made while someone watches. */
export function resourcesMade(): number {
  return made;
}

/** Watching slows every promise in the process a little, so it lasts only until the result is called. */
export function watchResources(): () => void {
  let watching = true;
  if (watchers++ === 0) resourceHook.enable();
  return () => {
    if (watching && --watchers === 0) resourceHook.disable();
    watching = false;
  };
}
