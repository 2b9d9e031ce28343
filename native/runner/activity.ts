import { createHook, executionAsyncResource } from 'node:async_hooks';
import type { Reply } from './protocol.ts';

const FILE_REQUEST = /^(FSREQ|FILEHANDLECLOSEREQ)/;
const STREAM = /^(TCP|PIPE|UDP|TLS|PROCESS)WRAP$|^HTTP/;

/** What the child's event loop does, as far as the trace cannot show it. */
export class Activity {
  /** With whether the subject's own code set it, and not Node's. */
  readonly #timers = new Map<NodeJS.Timeout, boolean>();
  readonly #streams = new WeakSet<object>();
  /** The ids of the filesystem calls that the thread pool has been given, and that have not come back. */
  readonly #requests = new Set<number>();
  #madeRequests = false;
  #overlaps = false;
  #hasOwnThreads = false;
  #wokenByTimer = false;

  constructor() {
    const dlopen = process.dlopen.bind(process);
    process.dlopen = (...args) => {
      this.#hasOwnThreads = true;
      dlopen(...args);
    };
    process.on('worker', () => (this.#hasOwnThreads = true));
  }

  get hasMadeTimers(): boolean {
    return this.#timers.size > 0;
  }

  /** What loading the scenario has set going is left alone. */
  watch(): void {
    const init = (id: number, type: string, _trigger: number, resource: object): void => {
      if (type === 'PROMISE') return;
      if (type === 'Timeout') this.#timers.set(resource as NodeJS.Timeout, isCalledBySubject());
      else if (STREAM.test(type)) this.#streams.add(resource);
      else if (FILE_REQUEST.test(type)) {
        this.#overlaps ||= this.#requests.size > 0;
        this.#madeRequests = true;
        this.#requests.add(id);
      }
    };
    const before = (id: number): void => {
      const resource = executionAsyncResource();
      const isTimer = this.#timers.has(resource as NodeJS.Timeout);
      if (!this.#requests.delete(id) && !isTimer && !this.#streams.has(resource)) return;
      this.#wokenByTimer = isTimer;
      this.#overlaps ||= this.#requests.size > 0;
    };
    createHook({ init, before }).enable();
  }

  /** What there is to tell at the end of a step. */
  take(): Pick<Reply, 'hasTimers' | 'wokenByTimer' | 'isSerial'> {
    const isSerial = this.#madeRequests && !this.#overlaps && !this.#hasOwnThreads && this.#requests.size === 0;
    const hasTimers = [...this.#timers].some(([timer, isOwn]) => isPending(timer) && (isOwn || timer.hasRef()));
    const seen = { hasTimers, wokenByTimer: this.#wokenByTimer, isSerial };
    this.#requests.clear();
    this.#madeRequests = false;
    this.#overlaps = false;
    this.#wokenByTimer = false;
    return seen;
  }

  clearTimers(): void {
    for (const timer of this.#timers.keys()) clearTimeout(timer);
    this.#timers.clear();
  }
}

/** Node offers no other way to ask. */
function isPending(timer: NodeJS.Timeout): boolean {
  return !Reflect.get(timer, '_destroyed');
}

/** Whether the frame below Node's timer functions is in a file. */
function isCalledBySubject(): boolean {
  const frames = String(new Error().stack).split('\n');
  const caller = frames[frames.findLastIndex((frame) => /at (new Timeout|set(Timeout|Interval)) /.test(frame)) + 1];
  return caller !== undefined && !caller.includes('node:');
}
