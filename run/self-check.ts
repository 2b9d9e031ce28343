/**
 * With no `--read` or `--check`, the command is its own checker. A crash state is *whole* if it holds every file of
 * *before*, or every file of *after*. Other files are leftovers.
 *
 * - On a state that is not whole, running the command again must leave *after* or *twice*. So a database repairs itself.
 * - If the command can be repeated, it must exit 0 on a whole state. So a stale lock shows.
 * - On one that is whole only as *before*, it must then also leave *after* or *twice*. So a torn new file shows, if it is
 *   taken for a finished one.
 */
import type { Caveats } from '../base/caveats.ts';
import { present } from '../base/invariant.ts';
import type { Disk } from '../faults/disk/disk.ts';
import { inodeAt } from '../faults/disk/tree.ts';
import { ROOT, type Inode, type View } from '../faults/disk/view.ts';
import { Judgement } from '../model/judgement.ts';
import { holdsAll, matchOf, type Match, type Tolerance } from './files.ts';
import { harmIn, namesOf } from './harm.ts';
import type { Compared, References } from './references.ts';
import { AS_AFTER } from './scenario.ts';

/** One more run of the command, on a copy of the state. */
export interface Rerun {
  readonly disk: Disk;
  /** Such as `exits with 1: no lock`. Nothing if it exits 0. */
  readonly trouble: string | undefined;
}

/** Whether a run left *after*, and whether it left *twice*. */
interface Left {
  readonly once: Match;
  readonly twice: Match;
}

export class SelfCheck {
  readonly #references: References;
  readonly #caveats: Caveats;
  readonly #isSeeded: boolean;

  constructor(references: References, caveats: Caveats, isSeeded: boolean) {
    this.#references = references;
    this.#caveats = caveats;
    this.#isSeeded = isSeeded;
  }

  async judge(state: View, runAgain: () => Promise<Rerun>): Promise<Judgement> {
    await this.#references.refresh();
    // Which files are compared can change, and a recovery that is remembered must not outlast that.
    state.attribute(ROOT, 'generation');
    const { compared, isRepeatable } = this.#references;
    const asAfter = matchOf(state, compared.after, this.#tolerance);
    const isBefore = asAfter.answer !== 'yes' && holdsAll(state, compared.before);
    if (asAfter.answer === 'no' && !isBefore) return this.#judgeBroken(state, await runAgain());

    if (asAfter.answer === 'unsure') this.#doubt(asAfter, !isBefore);
    const isDone = asAfter.answer !== 'no' && !holdsRemoved(state, compared);
    if (!isRepeatable) return isDone ? AS_AFTER : this.#notDone(state);
    const rerun = await runAgain();
    if (rerun.trouble) return new Judgement('unrecoverable', `the files are whole, but the next run ${rerun.trouble}`);

    const { once, twice } = this.#leftBy(rerun);
    if (asAfter.answer !== 'no') {
      // A journal that the run rolls back takes the change with it.
      const wasUndone = once.answer === 'yes' && twice.answer === 'no';
      if (isDone && wasUndone) return new Judgement('before', 'the next run finds the change undone');
      return isDone ? AS_AFTER : this.#notDone(state);
    }
    if (once.answer === 'no' && twice.answer === 'no') return this.#harmed(state, rerun, once);
    if (once.answer !== 'yes' && twice.answer !== 'yes') this.#doubt(once.answer === 'unsure' ? once : twice, false);
    return this.#notDone(state);
  }

  #judgeBroken(state: View, rerun: Rerun): Judgement {
    const { once, twice } = this.#leftBy(rerun);
    if (once.answer === 'yes') return this.#notDone(state);
    if (twice.answer === 'yes') return AS_AFTER;
    if (once.answer === 'no' && twice.answer === 'no') return this.#harmed(state, rerun, once);
    this.#doubt(once.answer === 'unsure' ? once : twice, true);
    // A doubt about a real program must not become a loss.
    return this.#isSeeded && once.answer === 'unsure' ? this.#notDone(state) : AS_AFTER;
  }

  get #tolerance(): Tolerance {
    return { isSeeded: this.#isSeeded, before: this.#references.compared.before };
  }

  #leftBy({ disk, trouble }: Rerun): Left {
    const { after, twice } = this.#references.compared;
    const isFresh = (file: Inode | undefined): boolean => !trouble && (!file || disk.log.files.has(file.id));
    const tolerance = { ...this.#tolerance, isFresh };
    return { once: matchOf(disk, after, tolerance), twice: matchOf(disk, twice, tolerance) };
  }

  #notDone(state: View): Judgement {
    return new Judgement('before', this.#harmIn(state));
  }

  #harmed(state: View, { trouble }: Rerun, { paths }: Match): Judgement {
    return new Judgement(
      'partial',
      `${this.#harmIn(state)}; the next run ${trouble ?? `leaves ${namesOf(paths)} wrong`}`,
    );
  }

  #harmIn(state: View): string {
    const { before, after } = this.#references.compared;
    return harmIn(state, before, present(after[0], 'there is a sample'));
  }

  /** `decides` if the verdict on the state rests on these files alone. */
  #doubt({ paths }: Match, decides: boolean): void {
    const text = `Runs with no fault differ in ${namesOf(paths)}`;
    if (decides && !this.#isSeeded)
      this.#caveats.add('files-undecided', `${text}, so a whole state cannot be told from a harmed one.`);
    else this.#caveats.add('files-vary', `${text}, which could therefore be compared only loosely.`);
  }
}

function holdsRemoved(state: View, { before, after }: Compared): boolean {
  return [...before.keys()].some((path) => !after.some((files) => files.has(path)) && inodeAt(state, path));
}
