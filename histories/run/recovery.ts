import { mildest, type Choose } from '../../faults/choose.ts';
import type { CrashView } from '../../faults/crash/crash-view.ts';
import { Disk } from '../../faults/disk/disk.ts';
import { LogView } from '../../faults/disk/log-view.ts';
import type { View } from '../../faults/disk/view.ts';
import { andThen, type Awaitable, type Boot, type StepResult } from '../../faults/machine.ts';
import { stateOf } from '../../model/state.ts';
import { Interview } from './interview.ts';
import { diskOn, timeAfter } from './lab.ts';
import type { Answer, MemoNode } from './memo.ts';
import { troubleOf, type Observation, type StepName } from './observation.ts';
import type { Crash } from './stage.ts';
import { applyEach } from './apply.ts';
import type { Trial } from './trial.ts';

/** The ends of the follow-ups that wrote over bytes which were there. */
export const overwriting: WeakSet<MemoNode> = new WeakSet();

/** The last boot of a history, really running. Each question that it puts to the crash view goes into the memo. */
export class Recovery {
  readonly #trial: Trial;
  readonly #interview: Interview;
  readonly #isAfterFault: boolean;
  #guess: Choose;
  #number: number;
  #disk: Disk;
  #boot: Boot;
  #mayClose = false;

  constructor(
    trial: Trial,
    { stage, cut }: Crash,
    view: CrashView,
    root: MemoNode,
    guess: Choose,
    recalled?: readonly Answer[],
  ) {
    this.#trial = trial;
    this.#interview = new Interview(view, trial.memo, root, trial.lab.strict, recalled);
    this.#isAfterFault = cut.crash !== 'none' || stage.strike !== undefined || stage.after !== undefined;
    this.#guess = guess;
    this.#number = stage.number + 1;
    this.#disk = new Disk(this.#interview, this.#number);
    this.#disk.startsAfter = timeAfter(stage.disk);
    this.#boot = this.#start(() => this.#peek());
  }

  /** Opens and reads. A synchronous subject costs no promise. */
  observe(): Awaitable<MemoNode> {
    return andThen(this.#boot.open(), (opened) => {
      if (opened.status !== 'returned') return this.#conclude('open', opened);
      return andThen(this.#boot.read(), (read) => this.#conclude('read', read));
    });
  }

  /** Applies operations, closes, reopens with no fault and reads again, on a view whose open choices are settled. */
  async followUp(places: readonly number[], view: CrashView, settle: Choose, from: MemoNode): Promise<MemoNode> {
    this.#interview.resume(view, from);
    this.#guess = settle;
    const failure = await applyEach(this.#boot, this.#trial.workload, places);
    if (failure) return this.#conclude('apply', failure);
    this.#mayClose = false;
    const closed = await this.#boot.close();
    if (closed.status !== 'returned') return this.#conclude('close', closed);
    this.#boot.stop();

    const written = this.#disk;
    if (written.refusal) throw written.refusal;
    this.#disk = diskOn(written, ++this.#number);
    this.#boot = this.#start(() => new LogView(this.#peek(), written.log, Infinity));
    const end = await this.observe();
    if (written.log.effects.some((it) => it.type === 'write' && it.offset < it.sizeBefore)) overwriting.add(end);
    return end;
  }

  /** Closes if it can, so that a subject which was not loaded afresh is left tidy, and stops. */
  end(): Awaitable<void> {
    if (!this.#mayClose) return this.abandon();
    this.#mayClose = false;
    this.#interview.leave(mildest);
    return andThen(this.#boot.close(), () => this.abandon());
  }

  abandon(): void {
    this.#boot.stop();
  }

  #start(peek: () => View): Boot {
    return this.#trial.lab.machine.boot({
      disk: this.#disk,
      number: this.#number,
      last: true,
      isAfterFault: () => this.#isAfterFault,
      peek,
    });
  }

  #peek(): View {
    return this.#interview.view.fork(this.#guess);
  }

  #conclude(step: StepName, result: StepResult): MemoNode {
    const { machine, strict } = this.#trial.lab;
    if (this.#disk.refusal) throw this.#disk.refusal;
    this.#mayClose = strict && !machine.freshModules && (result.status === 'returned' || result.status === 'threw');
    const observation: Observation = result.status === 'returned' ? stateOf(result.value) : troubleOf(step, result);
    const end = this.#interview.conclude(observation);
    end.wrote = this.#disk.log.effects.length > 0;
    return end;
  }
}
