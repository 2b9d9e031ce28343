import { once } from 'node:events';
import { extname } from 'node:path';
import { Worker } from 'node:worker_threads';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { View } from '../../faults/disk/view.ts';
import { beat } from '../watchdog/heartbeat.ts';
import { Channel, channelEnds } from './channel.ts';
import type { GroupSubject, Message, ThreadData } from './protocol.ts';

const EXTENSION = extname(new URL(import.meta.url).pathname);
const MAIN = new URL(`thread-main${EXTENSION}`, import.meta.url);
const TICK_MS = 50;

/** The thread of one process, as the scheduler sees it. It never keeps Node alive, and ends with it. */
export class Thread {
  /** The disk that its last process started from. */
  base: View | undefined;
  isUsable = true;
  readonly #worker: Worker;
  readonly #channel: Channel<unknown, Message>;
  readonly #started: Promise<unknown>;
  #isReady = false;

  constructor(subject: GroupSubject) {
    const [own, end] = channelEnds();
    const workerData: ThreadData = { end, subject };
    this.#channel = new Channel(own);
    this.#worker = startWorker(workerData).on('error', () => {});
    this.#started = once(this.#worker, 'message');
    this.#started.catch(() => {});
    this.#worker.unref();
  }

  /** Resolves once the thread has loaded the simulator. */
  async ready(): Promise<void> {
    if (this.#isReady) return;
    this.#worker.ref();
    try {
      await this.#started;
    } catch (cause) {
      const problem = `The thread of a process did not start: ${(cause as Error).message}.`;
      throw new CannotCheck(problem, 'Check again with fewer `processes` or `workers`.', { cause });
    } finally {
      this.#worker.unref();
    }
    this.#channel.receive(Infinity);
    this.#isReady = true;
  }

  /** Replies, and blocks until the thread speaks again. Nothing if it spins for so many seconds. */
  exchange(reply: unknown, seconds: number): Message | undefined {
    this.#channel.send(reply);
    return this.#next(seconds);
  }

  end(): Promise<unknown> {
    this.isUsable = false;
    return this.#worker.terminate();
  }

  #next(seconds: number): Message | undefined {
    let pulses = this.#channel.pulses;
    let used: number | undefined;
    for (let stood = 0; stood < seconds * 1000;) {
      const message = this.#channel.receive(TICK_MS);
      beat();
      if (message) return message;
      // Being kept waiting for a core is no spin.
      const { user, system } = process.cpuUsage();
      const now = (user + system) / 1000;
      stood += Math.min(TICK_MS, Math.max(TICK_MS / 10, now - (used ?? now)));
      used = now;
      if (pulses !== this.#channel.pulses) stood = 0;
      pulses = this.#channel.pulses;
    }
    return undefined;
  }
}

function startWorker(workerData: ThreadData): Worker {
  const settings = { workerData, transferList: [workerData.end.port], execArgv: [] };
  if (EXTENSION !== '.ts') return new Worker(MAIN, settings);
  // Run from source, a thread needs the TypeScript loader, which it does not inherit.
  const loader = import.meta.resolve('tsx/esm/api');
  const code = `import(${JSON.stringify(loader)}).then((tsx) => (tsx.register(), import(${JSON.stringify(MAIN.href)})))`;
  return new Worker(code, { ...settings, eval: true });
}
