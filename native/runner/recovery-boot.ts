import { serialize } from 'node:v8';
import { invariant } from '../../base/invariant.ts';
import { Disk } from '../../faults/disk/disk.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import type { View } from '../../faults/disk/view.ts';
import type { Batch, Boot, BootSettings, StepResult } from '../../faults/machine.ts';
import type { NativeHost } from './host.ts';
import type { RunnerStep } from './protocol.ts';
import { answerOf, RecordingView, type Question } from './questions.ts';
import { allowsMore, applyInTurn } from './steps.ts';

/** What one step did on a real folder. It stands for every disk that answers its questions alike. */
interface RecoveryRun {
  readonly questions: readonly Question[];
  /** By question and answer: the run of the same step on a disk that first differs there. */
  readonly instead: RecoveryRuns;
  /** By step: the runs that follow this one. */
  readonly next: RecoveryRuns;
  readonly result: StepResult;
  /** The effects of the whole boot so far. */
  readonly effects: readonly Effect[];
}

type RecoveryRuns = Map<string, RecoveryRun>;

/** In questions and bytes written, a question counting as 200 bytes. */
const MOST_REMEMBERED = 2 ** 27;

const BLIND =
  'A recovery looked at nothing under dir, so no crash could show in it. State at module level outlives a crash.';

/** The runs of every recovery so far, as a decision tree. */
export class RunMemory {
  #first: RecoveryRuns = new Map();
  #size = 0;

  firstRuns(): RecoveryRuns {
    if (this.#size > MOST_REMEMBERED) {
      this.#first = new Map();
      this.#size = 0;
    }
    return this.#first;
  }

  count({ questions, effects }: RecoveryRun): void {
    this.#size += 200 * (questions.length + effects.length + 10);
    for (const effect of effects) if (effect.type === 'write') this.#size += effect.bytes.length;
  }
}

/**
 * A last recovery, on a disk that decides what survived only when asked. A step runs on a guess at that disk, and the
 * disk is then asked just what the step learned. At the first other answer the run is void for this disk: the steps
 * run again on a better guess. Every run is remembered, so a search pays for about one run per state.
 */
export class RecoveryBoot implements Boot {
  readonly #host: NativeHost;
  readonly #memory: RunMemory;
  readonly #settings: BootSettings;
  readonly #peek: () => View;
  readonly #steps: RunnerStep[] = [];
  readonly #asked = new Set<string>();
  #last: RecoveryRun | undefined;
  /** The boot that the child is in, and the run that it made last. */
  #live: { readonly guess: RecordingView; readonly disk: Disk; run?: RecoveryRun } | undefined;

  constructor(host: NativeHost, memory: RunMemory, settings: BootSettings, peek: () => View) {
    this.#host = host;
    this.#memory = memory;
    this.#settings = settings;
    this.#peek = peek;
  }

  setup(): Promise<StepResult> {
    return this.#take({ name: 'setup' });
  }

  open(): Promise<StepResult> {
    return this.#take({ name: 'open' });
  }

  read(): Promise<StepResult> {
    return this.#take({ name: 'read' });
  }

  apply(batch: Batch): Promise<void> {
    return applyInTurn(batch, (operation) => this.#take({ name: 'apply', operation }));
  }

  close(): Promise<StepResult> {
    return this.#take({ name: 'close', waitsForTimers: false });
  }

  /** The effects reach the disk only now: a step that runs again may choose other names and bytes. */
  stop(): void {
    if (this.#live) this.#host.end();
    for (const effect of this.#last?.effects ?? []) this.#settings.disk.log.add(effect);
    this.#last = undefined;
    this.#live = undefined;
  }

  async #take(step: RunnerStep): Promise<StepResult> {
    this.#steps.push(step);
    let runs = this.#last?.next ?? this.#memory.firstRuns();
    let key = `${this.#settings.number} ${serialize(step).toString('latin1')}`;
    for (;;) {
      const run = runs.get(key) ?? (await this.#run());
      runs.set(key, run);
      const difference = this.#firstDifference(run);
      if (difference === undefined) {
        this.#last = run;
        return run.result;
      }
      runs = run.instead;
      key = difference;
    }
  }

  #firstDifference({ questions }: RecoveryRun): string | undefined {
    for (const question of questions) {
      const answer = answerOf(this.#settings.disk, question);
      this.#asked.add(question.key);
      if (answer !== question.answer) return `${question.key}\0${answer}`;
    }
    return undefined;
  }

  async #run(): Promise<RecoveryRun> {
    // The child can go on only if its own last run stood the test.
    if (!this.#live || !this.#last || this.#live.run !== this.#last) {
      const view = this.#peek();
      const guess = new RecordingView(view);
      this.#live = { guess, disk: new Disk(guess, this.#settings.number) };
      await this.#host.begin(view, this.#live.disk);
    }
    const live = this.#live;
    let result: StepResult | undefined;
    for (const step of live.run ? this.#steps.slice(-1) : this.#steps) {
      result = await this.#host.run(step, true);
      if (!allowsMore(step, result)) break;
    }
    invariant(result, 'a run has a step');
    if (this.#steps.at(-1)?.name === 'read' && result.status === 'returned' && live.guess.isUnseen)
      this.#host.caveats.add('native-unseen-reads', BLIND);
    const questions = live.guess.take().filter(({ key }) => !this.#asked.has(key));
    live.run = { questions, instead: new Map(), next: new Map(), result, effects: [...live.disk.log.effects] };
    this.#memory.count(live.run);
    return live.run;
  }
}
