/** Experiments on the crash before the last. Each disk is followed by the rest of the history, as that was written down. */
import { mildest } from '../../faults/choose.ts';
import type { Schedule } from '../../faults/schedule.ts';
import { ScheduleChooser } from '../../histories/execute/chooser.ts';
import type { Executor } from '../../histories/execute/executor.ts';
import { lossesOf, powerViewsOf } from '../../histories/execute/losses.ts';
import type { Crash } from '../../histories/execute/trace.ts';
import { scheduleOf, type Verdict } from '../../histories/execute/verdict.ts';
import type { Budget } from '../../histories/search/budget.ts';
import type { FailingHistory } from '../../histories/shrink/shrink.ts';
import { Lab } from './lab.ts';

export class SequelLab extends Lab {
  readonly #rest: Schedule;

  private constructor(history: FailingHistory, budget: Budget, rest: Schedule) {
    super(history, budget);
    this.#rest = rest;
  }

  /** Nothing if the last crash lost something, since the same choices would lose something else on another disk. */
  static of({ history: { executor, failure }, budget }: Lab): SequelLab | undefined {
    const { within, crash: last } = failure;
    const crash = within ? last : last.trace.after;
    if (!crash) return undefined;
    const { log } = crash.trace.disk;
    if (!within && lossesOf(failure).some((loss) => loss.view.log === last.trace.disk.log)) return undefined;
    const marks = within?.marks ?? last.trace.marks.slice(0, last.cut.marks);
    const applied = marks.flatMap((mark) => (mark.type === 'began' ? [mark.operation] : []));
    const followUp = [...applied, ...(failure.followUp ?? [])];
    const view = powerViewsOf(failure.view).find((it) => it.log === log) ?? executor.model.viewAfter(crash, mildest);
    const { within: _, ...shown } = failure;
    const rest = scheduleOf(failure).slice(crash.trace.number);
    const history = { executor, failure: { ...shown, crash, view, followUp } };
    return new SequelLab(history, budget, rest.with(0, { ...rest[0], survivors: undefined }));
  }

  protected override async run(executor: Executor, { trace, cut }: Crash): Promise<Verdict> {
    // Only after a power cut does the next boot ask the model for its disk.
    const crash: Crash = { trace, cut: { ...cut, crash: 'power' } };
    const verdict = await executor.continueAfter(crash, new ScheduleChooser(this.#rest));
    return verdict.type === 'failed' ? { ...verdict, followUp: this.history.failure.followUp } : verdict;
  }
}
