/**
 * With no `--read` or `--check`, the command is its own checker. A crash state is *whole* if it holds every file of
 * *before*, or every file of *after*. Other files are leftovers.
 *
 * - On a state that is not whole, running the command again must leave *after* or *twice*. So a database repairs itself.
 * - If the command can be repeated, it must exit 0 on a whole state. So a stale lock shows.
 * - On one that is whole only as *before*, it must then also leave *after* or *twice*. So a torn new file shows, if it is
 *   taken for a finished one.
 *
 * With `--with`, each order of some of the commands is a whole state too, and the rule is the same.
 */
import type { CaveatCode } from '../base/caveats.ts';
import { present } from '../base/invariant.ts';
import type { Disk } from '../faults/disk/disk.ts';
import { inodeAt } from '../faults/disk/tree.ts';
import { ROOT, type Inode, type View } from '../faults/disk/view.ts';
import { Judgement } from '../model/judgement.ts';
import { matchOf, type Match } from './compared-files.ts';
import { harmIn, namesOf } from './harm.ts';
import type { References, Stage } from './references.ts';
import { AS_AFTER, AS_BEFORE } from './scenario.ts';

/** One more run of the command, on a copy of the state. */
export interface Rerun {
  readonly disk: Disk;
  /** Such as `exits with 1: no lock`. Nothing if it exits 0. */
  readonly trouble: string | undefined;
}

export interface Trial {
  readonly state: View;
  readonly runAgain: () => Promise<Rerun>;
  readonly addCaveat: (code: CaveatCode, text: string) => void;
}

interface StageMatch extends Match {
  readonly stage: Stage;
}

export class SelfCheck {
  readonly #references: References;
  /** The commands, for people. */
  readonly #texts: readonly string[];
  readonly #isSeeded: boolean;

  constructor(references: References, texts: readonly string[], isSeeded: boolean) {
    this.#references = references;
    this.#texts = texts;
    this.#isSeeded = isSeeded;
  }

  async judge(trial: Trial): Promise<Judgement> {
    const { state } = trial;
    await this.#references.refresh();
    // Which files are compared can change, and a recovery that is remembered must not outlast that.
    state.attribute(ROOT, 'generation');
    const held = this.#stagesHeldBy(state);
    const [latest] = held;
    if (!latest) return this.#judgeBroken(trial, await trial.runAgain());

    if (latest.answer === 'unsure') this.#doubt(trial, latest, !held.some(isSure));
    const shown = held.find(({ stage }) => !this.#holdsRemoved(state, stage))?.stage;
    if (!this.#references.isRepeatable) return this.#shownAs(shown, state);
    const rerun = await trial.runAgain();
    // A file that only seemed whole, since it varies, is then the likelier cause.
    if (rerun.trouble && !this.#isSeeded && !held.some(isSure)) return this.#harmed(state, rerun);
    if (rerun.trouble) return new Judgement('unrecoverable', `the files are whole, but the next run ${rerun.trouble}`);

    const left = this.#stagesRunOn(rerun);
    if (latest.stage.order.includes(0)) {
      // A journal that the run rolls back takes the change with it.
      const wasUndone = shown && left.length === 1 && left[0]?.stage.order.length === 0 && isSure(left[0]);
      return wasUndone
        ? new Judgement(AS_BEFORE.name, 'the next run finds the change undone')
        : this.#shownAs(shown, state);
    }
    if (!left[0]) return this.#harmed(state, rerun);
    if (!isSure(left[0])) this.#doubt(trial, left[0], false);
    return this.#shownAs(shown, state);
  }

  #judgeBroken(trial: Trial, rerun: Rerun): Judgement {
    const left = this.#stagesRunOn(rerun);
    const [likeliest] = left;
    if (!likeliest) return this.#harmed(trial.state, rerun);
    if (isSure(likeliest)) return this.#shownAs(likeliest.stage, trial.state);
    this.#doubt(trial, likeliest, true);
    // A doubt about a real program must not become a loss.
    return this.#isSeeded ? this.#shownAs(likeliest.stage, trial.state) : AS_AFTER;
  }

  /** The longest order first. */
  #stagesHeldBy(state: View): StageMatch[] {
    const { before, stages } = this.#references.compared;
    return stages
      .map((stage) => ({ stage, ...matchOf(state, stage.files, { isSeeded: this.#isSeeded, before }) }))
      .filter(({ answer }) => answer !== 'no')
      .sort((a, b) => b.stage.order.length - a.stage.order.length || sureFirst(a, b));
  }

  /** The stages from which a run leaves what this one did: the sure ones first, and of those the shortest. */
  #stagesRunOn(rerun: Rerun): StageMatch[] {
    return this.#references.compared.stages
      .map((stage) => ({ stage, ...this.#matchOfRerun(rerun, stage) }))
      .filter(({ answer }) => answer !== 'no')
      .sort((a, b) => sureFirst(a, b) || a.stage.order.length - b.stage.order.length);
  }

  #matchOfRerun({ disk, trouble }: Rerun, { next }: Stage): Match {
    const isFresh = (file: Inode | undefined): boolean => !trouble && (!file || disk.log.files.has(file.id));
    return matchOf(disk, next, { isSeeded: this.#isSeeded, before: this.#references.compared.before, isFresh });
  }

  #holdsRemoved(state: View, { files }: Stage): boolean {
    const paths = [...this.#references.compared.before.keys()];
    return paths.some((path) => !files.some((sample) => sample.has(path)) && inodeAt(state, path));
  }

  #shownAs(stage: Stage | undefined, state: View): Judgement {
    if (!stage?.order.length)
      return this.#texts.length > 1 ? AS_BEFORE : new Judgement(AS_BEFORE.name, this.#harmIn(state));
    if (this.#texts.length === 1) return AS_AFTER;
    const texts = stage.order.map((place) => `\`${this.#texts[place]}\``);
    return new Judgement(`after ${stage.order.join()}`, `the files after ${texts.join(' and then ')}`);
  }

  #harmed(state: View, rerun: Rerun): Judgement {
    const first = present(this.#references.compared.stages.at(-1), 'the empty order is a stage');
    const outcome = rerun.trouble ?? `leaves ${namesOf(this.#matchOfRerun(rerun, first).paths)} wrong`;
    return new Judgement('partial', `${this.#harmIn(state)}; the next run ${outcome}`);
  }

  #harmIn(state: View): string {
    const { before, stages } = this.#references.compared;
    return harmIn(state, before, present(stages[0]?.files[0], 'there is a sample'));
  }

  /** `decides` if the verdict on the state rests on these files alone. */
  #doubt({ addCaveat }: Trial, { paths }: Match, decides: boolean): void {
    const text = `Runs with no fault differ in ${namesOf(paths)}`;
    if (decides && !this.#isSeeded)
      addCaveat('files-undecided', `${text}, so a whole state cannot be told from a harmed one.`);
    else addCaveat('files-vary', `${text}, which could therefore be compared only loosely.`);
  }
}

function isSure({ answer }: Match): boolean {
  return answer === 'yes';
}

function sureFirst(a: Match, b: Match): number {
  return Number(isSure(b)) - Number(isSure(a));
}
