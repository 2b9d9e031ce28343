/**
 * After a restart the pid of a dead process may be in use again: by a stranger, or by the subject itself, as it always is
 * in a container. Like what survived on the disk, that is decided only when the subject asks.
 */
import type { Choose } from '../choose.ts';
import { LogView } from '../disk/log-view.ts';
import { Log } from '../disk/log.ts';
import type { View } from '../disk/view.ts';
import { forked, type CrashView } from './crash-view.ts';

const NO_EFFECTS = new Log(Infinity);

export class PidView extends LogView implements CrashView {
  /** By a boot's own pid or the one that it probed, whether a dead process's is in use. */
  readonly answers: Map<string, boolean>;
  readonly #choose: Choose;

  constructor(base: View, choose: Choose, answers: ReadonlyMap<string, boolean> = new Map()) {
    super(base, NO_EFFECTS, 0);
    this.#choose = choose;
    this.answers = new Map(answers);
  }

  fork(choose: Choose): PidView {
    return new PidView(forked(this.base, choose), choose, this.answers);
  }

  override isPidReused(question: string): boolean {
    const answer = this.answers.get(question) ?? this.#choose(2, 'pid') === 1;
    this.answers.set(question, answer);
    return answer;
  }
}
