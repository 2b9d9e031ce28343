import type { Progress } from '../input/options.ts';
import type { Hooks } from '../search/search.ts';
import type { Part } from './part.ts';
import type { Order } from './worker.ts';

const PROGRESS_EVERY = 90;

/** What the workers of one search tell each other. */
export class Crew {
  readonly #progress: Progress[];
  readonly #senders: ((order: Order) => void)[] = [];
  readonly #stop = new AbortController();
  readonly #signal: AbortSignal;
  readonly #onProgress: Hooks['onProgress'];
  readonly #endsAtFirst: boolean;
  #isFailing = false;
  #nextTold = 0;

  constructor(workers: number, { signal, onProgress }: Hooks, endsAtFirst: boolean) {
    this.#progress = Array.from({ length: workers }, () => ({ states: 0, recoveries: 0, failing: 0 }));
    this.#signal = AbortSignal.any(signal ? [signal, this.#stop.signal] : [this.#stop.signal]);
    this.#onProgress = onProgress;
    this.#endsAtFirst = endsAtFirst;
  }

  get hooksOfFirst(): Hooks {
    return {
      signal: this.#signal,
      onProgress: (progress) => this.#heard(0, progress),
      isFailingElsewhere: () => this.#isFailing,
    };
  }

  /** Each report of progress is answered with how things stand, so a worker that starts late misses nothing. */
  channelOf(worker: number): { onMessage(send: (order: Order) => void): void; postMessage(progress: Progress): void } {
    return {
      onMessage: (send) => void (this.#senders[worker] = send),
      postMessage: (progress) => {
        this.#heard(worker, progress);
        this.#senders[worker]!({ stop: this.#signal.aborted, isFailing: this.#isFailing });
      },
    };
  }

  async follow(running: Promise<Part>): Promise<Part> {
    try {
      const part = await running;
      this.#note(part.tally.suspects.length);
      return part;
    } catch (error) {
      this.#stop.abort();
      throw error;
    }
  }

  #heard(worker: number, progress: Progress): void {
    this.#progress[worker] = progress;
    this.#note(progress.failing);
    if (performance.now() < this.#nextTold) return;
    this.#nextTold = performance.now() + PROGRESS_EVERY;
    const sum = (key: keyof Progress): number => this.#progress.reduce((total, one) => total + one[key], 0);
    this.#onProgress?.({ states: sum('states'), recoveries: sum('recoveries'), failing: sum('failing') });
  }

  #note(failing: number): void {
    this.#isFailing ||= failing > 0;
    if (this.#isFailing && this.#endsAtFirst) this.#stop.abort();
  }
}
