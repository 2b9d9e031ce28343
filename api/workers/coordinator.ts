import type { CoverageData } from '../../histories/search/coverage.ts';
import type { Progress } from '../option-types.ts';
import type { Settings } from '../options.ts';
import type { Instruction, WorkerLink } from './messages.ts';
import type { ShardResult } from './shard-result.ts';

const PROGRESS_EVERY = 90;

interface Channel {
  onMessage(send: (instruction: Instruction) => void): void;
  postMessage(progress: Progress): void;
}

/** What the workers of one search tell each other: how far they are, that one has a failure, and when to stop. */
export class Coordinator {
  readonly #progress = new Map<number, Progress>();
  readonly #stop = new AbortController();
  readonly #signal: AbortSignal;
  readonly #onProgress: Settings['onProgress'];
  readonly #endsAtFirst: boolean;
  #isFailing = false;
  #nextTold = 0;

  constructor({ signal, onProgress, first }: Settings) {
    this.#signal = AbortSignal.any(signal ? [signal, this.#stop.signal] : [this.#stop.signal]);
    this.#onProgress = onProgress;
    this.#endsAtFirst = first;
  }

  /** For the share that is searched in this process. */
  get ownLink(): WorkerLink {
    return {
      signal: this.#signal,
      onProgress: (progress) => this.#heard(0, progress),
      isFailingElsewhere: () => this.#isFailing,
    };
  }

  /** Each report of progress is answered with how things stand, so a worker that starts late misses nothing. */
  channelOf(worker: number): Channel {
    let reply: ((instruction: Instruction) => void) | undefined;
    return {
      onMessage: (send) => {
        reply = send;
      },
      postMessage: (progress) => {
        this.#heard(worker, progress);
        reply?.({ stop: this.#signal.aborted, isFailing: this.#isFailing });
      },
    };
  }

  async follow(running: Promise<ShardResult<CoverageData>>): Promise<ShardResult<CoverageData>> {
    try {
      const result = await running;
      if (result.counterexamples.length > 0) this.#noteFailure();
      return result;
    } catch (error) {
      this.#stop.abort();
      throw error;
    }
  }

  #heard(worker: number, progress: Progress): void {
    this.#progress.set(worker, progress);
    if (progress.failing > 0) this.#noteFailure();
    if (performance.now() < this.#nextTold) return;
    this.#nextTold = performance.now() + PROGRESS_EVERY;
    const sum = (key: 'states' | 'recoveries' | 'failing'): number =>
      [...this.#progress.values()].reduce((all, one) => all + one[key], 0);
    this.#onProgress?.({ states: sum('states'), recoveries: sum('recoveries'), failing: sum('failing') });
  }

  #noteFailure(): void {
    this.#isFailing = true;
    if (this.#endsAtFirst) this.#stop.abort();
  }
}
