/**
 * A last recovery, on a disk that decides what survived only when asked. A real program needs real files first, so a step
 * runs on a guess at that disk, and the disk is then asked just what the step learned. At the first other answer the run
 * is void for this disk, and the steps run again on a better guess. Every run is remembered, so a search pays for about
 * one run per state.
 */
import { serialize } from 'node:v8';
import { invariant } from '../../base/invariant.ts';
import { Disk } from '../../faults/disk/disk.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import type { View } from '../../faults/disk/view.ts';
import type { Batch, Boot, BootSettings, StepResult } from '../../faults/machine.ts';
import type { NativeHost } from './host.ts';
import type { RunnerStep } from './protocol.ts';
import { answerOf, GuessView, type AskedQuestion } from './guess-view.ts';
import { Recorder } from './recorder.ts';
import { allowsMore, applyInTurn } from './apply-in-turn.ts';
import { keyOfPage, readPage, WithheldPages } from './withheld-pages.ts';

/** What one step did on a real folder. It stands for every disk that answers its questions alike. */
interface RecoveryRun {
  readonly questions: readonly AskedQuestion[];
  /** By question and answer: the run of the same step on a disk that first differs there. */
  readonly instead: RecoveryRuns;
  /** By step: the runs that follow this one. */
  readonly next: RecoveryRuns;
  /** The keys of the withheld pages that it touched. With any it has no result, and its step comes next again. */
  readonly touched: readonly string[];
  readonly result: StepResult;
  /** The effects of the whole boot so far. */
  readonly effects: readonly Effect[];
}

type RecoveryRuns = Map<string, RecoveryRun>;

/** The boot that the child is in, and the run that it made last. */
interface LiveBoot {
  readonly guess: GuessView;
  readonly recorder: Recorder;
  run?: RecoveryRun;
}

/** In questions and bytes written, a question counting as 200 bytes. */
const MOST_REMEMBERED = 2 ** 27;
/** A recovery that has asked for more pages this often gets them all. That costs states, and hides none. */
const MOST_ROUNDS = 24;

const BLIND =
  'A recovery looked at nothing under dir, so no crash could show in it. State at module level outlives a crash.';

const NO_ERRORS = 'Recovery writes, and under strace it was given no enospc and no eio.';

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

export class RecoveryBoot implements Boot {
  readonly #host: NativeHost;
  readonly #memory: RunMemory;
  readonly #settings: BootSettings;
  readonly #peek: () => View;
  readonly #steps: RunnerStep[] = [];
  readonly #asked = new Set<string>();
  readonly #supplied = new Set<string>();
  /** How often pages may still be withheld. After an operation, or a reopen that follows one, no answer is a choice. */
  #roundsLeft: number;
  #last: RecoveryRun | undefined;
  #live: LiveBoot | undefined;

  constructor(host: NativeHost, memory: RunMemory, settings: BootSettings, peek: () => View) {
    this.#host = host;
    this.#memory = memory;
    this.#settings = settings;
    this.#peek = peek;
    this.#roundsLeft = settings.disk.base instanceof Disk ? 0 : MOST_ROUNDS;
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
    // An operation that comes first is the recovery itself.
    if (this.#steps.length > 0) this.#roundsLeft = 0;
    return applyInTurn(batch, (operation) => this.#take({ name: 'apply', operation }));
  }

  close(): Promise<StepResult> {
    return this.#take({ name: 'close', waitsForTimers: false });
  }

  /** The effects reach the disk only now: a step that runs again may choose other names and bytes. */
  stop(): void {
    this.#endLive();
    for (const effect of this.#last?.effects ?? []) this.#settings.disk.log.add(effect);
    this.#last = undefined;
  }

  async #take(step: RunnerStep): Promise<StepResult> {
    if (this.#host.skips(step)) return { status: 'returned', value: undefined };
    this.#steps.push(step);
    const boot = `${this.#settings.number} ${this.#roundsLeft > 0} ${this.#host.followsBootId}`;
    const stepKey = `${boot} ${step.name} ${step.name === 'apply' ? keyOfOperation(step.operation) : ''}`;
    let runs = this.#last?.next ?? this.#memory.firstRuns();
    let key = stepKey;
    for (;;) {
      const run = runs.get(key) ?? (await this.#run(step));
      runs.set(key, run);
      const difference = this.#firstDifference(run);
      if (difference === undefined && run.touched.length === 0) {
        this.#last = run;
        this.#ownUpToErrors(run);
        return run.result;
      }
      if (difference === undefined) {
        for (const page of run.touched) this.#supplied.add(page);
        // One hang on zeros is dear enough.
        this.#roundsLeft = run.result.status === 'hung' ? 0 : this.#roundsLeft - 1;
      }
      runs = difference === undefined ? run.next : run.instead;
      key = difference ?? stepKey;
    }
  }

  #ownUpToErrors({ effects }: RecoveryRun): void {
    if (!this.#host.injectsErrors || !effects.some(couldFail)) return;
    if (this.#steps.every(({ name }) => name === 'open' || name === 'read'))
      this.#host.caveats.add('native-recovery-errors', NO_ERRORS);
  }

  #firstDifference({ questions }: RecoveryRun): string | undefined {
    for (const question of questions) {
      const answer = answerOf(this.#settings.disk, question);
      this.#asked.add(question.key);
      if (answer !== question.answer) return `${question.key}\0${answer}`;
    }
    return undefined;
  }

  async #run(step: RunnerStep): Promise<RecoveryRun> {
    const mappedBefore = this.#host.mappedFiles.ids.size;
    const live = this.#goOn() ?? (await this.#beginLive());
    const { guess, recorder } = live;
    let result: StepResult | undefined;
    for (const next of live.run ? [step] : this.#steps) {
      ({ result } = await this.#host.run(next, true));
      if (!allowsMore(next, result)) break;
    }
    invariant(result, 'a run has a step');
    // It has asked for all of a file that was not known to be mapped. Another run asks for less.
    if (this.#roundsLeft > 0 && this.#host.mappedFiles.ids.size > mappedBefore) {
      this.#endLive();
      return this.#run(step);
    }
    if (step.name === 'read' && result.status === 'returned' && guess.isUnseen) {
      this.#host.caveats.add('native-unseen-reads', BLIND);
    }
    const touched = recorder.withheld?.touched(recorder.disk.log.effects) ?? [];
    for (const page of touched) readPage(guess, page);
    live.run = {
      questions: guess.take().filter(({ key }) => !this.#asked.has(key)),
      instead: new Map(),
      next: new Map(),
      touched: touched.map(keyOfPage),
      result,
      effects: recorder.calls.map(({ effect }) => effect),
    };
    this.#memory.count(live.run);
    return live.run;
  }

  /** The child can go on only if its own last run stood the test. */
  #goOn(): LiveBoot | undefined {
    const live = this.#live;
    if (!live?.run || live.run !== this.#last) return undefined;
    const { recorder } = live;
    const { withheld } = recorder;
    if (!withheld) return live;
    // Threads may have touched a hole since the step ended.
    if (withheld.touched(recorder.disk.log.effects).length > 0) return undefined;
    if (this.#roundsLeft > 0) return withheld.isSpent ? undefined : live;
    withheld.supply();
    recorder.withheld = undefined;
    for (const inode of recorder.mappedHere.values()) recorder.disk.read(inode, 0, recorder.disk.size(inode));
    return live;
  }

  async #beginLive(): Promise<LiveBoot> {
    this.#endLive();
    const view = this.#peek();
    const guess = new GuessView(view);
    const recorder = new Recorder(this.#host, {
      base: guess,
      quietBase: view,
      bootNumber: this.#settings.number,
      isCut: false,
    });
    this.#live = { guess, recorder };
    const { mirror } = await this.#host.begin(view, recorder);
    const withheld = this.#roundsLeft > 0 && new WithheldPages(view, mirror, this.#host.mappedFiles, this.#supplied);
    if (withheld && !withheld.isEmpty) {
      recorder.withheld = withheld;
      guess.onRead = (file, offset, length) => withheld.wasRead(file, offset, length);
    }
    return this.#live;
  }

  #endLive(): void {
    if (!this.#live) return;
    this.#live.recorder.withheld?.close();
    this.#live = undefined;
    this.#host.end();
  }
}

function couldFail(effect: Effect): boolean {
  return effect.type === 'name' ? effect.added !== undefined : effect.type === 'flush' || effect.call === 'write';
}

function keyOfOperation(operation: unknown): string {
  return typeof operation === 'string' ? `"${operation}` : serialize(operation).toString('latin1');
}
