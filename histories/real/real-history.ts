import { Disk } from '../../faults/disk/disk.ts';
import { LogReplayer } from '../../native/loopback/log-replayer.ts';
import { NO_WRITEBACK, varied, type ForcedWriteback } from '../../native/loopback/forced-writeback.ts';
import { readFolder } from '../../native/loopback/read-folder.ts';
import type { Image, LoopDevice } from '../../native/loopback/loop-device.ts';
import { show } from '../explain/show.ts';
import { stepOf } from '../explain/story.ts';
import type { CallStep } from '../report.ts';
import { nextBoot } from '../run/boot.ts';
import { cutsOf } from '../run/cuts.ts';
import { timeAfter } from '../run/lab.ts';
import { lastRecovery, type Verdict } from '../run/last-recovery.ts';
import { Memo } from '../run/memo.ts';
import { PlanChooser } from '../run/plan.ts';
import type { Crash } from '../run/stage.ts';
import type { Trial } from '../run/trial.ts';
import type { Aim } from './aims.ts';

/** Something that was done on the real filesystem. `provoked` is writeback that the kernel was made to do. */
export type RealStep =
  | CallStep
  | { readonly type: 'apply' | 'acknowledged' | 'failed' | 'provoked' | 'crash'; readonly text: string };

/** One try: a history whose crashes are real. Each recovery sees exactly what the real filesystem holds. */
export class RealHistory {
  readonly steps: RealStep[] = [];
  /** What the filesystem held after the latest crash. */
  found: Disk | undefined;
  readonly #rig: LoopDevice;
  readonly #trial: Trial;
  #image: Image;

  constructor(rig: LoopDevice, prepared: Image, trial: Trial) {
    this.#rig = rig;
    // With a memo of its own, no recovery is recalled instead of run.
    this.#trial = { ...trial, memo: new Memo() };
    this.#image = rig.copy(prepared);
  }

  /** With `random`, the aim's writeback is varied. */
  async run({ plan, first, provocations }: Aim, random?: () => number): Promise<Verdict> {
    const [rig, trial, chooser] = [this.#rig, this.#trial, new PlanChooser(plan)];
    rig.mount(this.#image);
    let verdict: Verdict | undefined;
    let { stage } = first;
    let cut = chooser.ending([first.cut]);
    for (let boot = 0; cut && !verdict; boot++) {
      const planned = provocations[boot] ?? [];
      const effects = stage.disk.log.effects.slice(0, cut.effects);
      const crash = this.#crash({ stage, cut }, random ? varied(effects, planned, random) : planned);
      const next = chooser.continues()
        ? await nextBoot(trial, crash, chooser)
        : await lastRecovery(trial, crash, chooser);
      if (typeof next === 'string' || 'kind' in next) verdict = next === 'refused' ? 'passed' : next;
      else [stage, cut] = [next, chooser.ending(cutsOf(trial, next))];
    }
    rig.unmount();
    rig.discard(this.#image);
    return verdict ?? 'void';
  }

  /** Performs a boot up to its cut. Gives the same crash, but with a disk that leaves nothing to choose. */
  #crash({ stage, cut }: Crash, provocations: readonly ForcedWriteback[]): Crash {
    const rig = this.#rig;
    const performer = new LogReplayer(rig, stage.disk);
    let picture: Image | undefined;
    try {
      this.#perform(performer, { stage, cut }, provocations);
      if (cut.crash === 'power') picture = rig.copy(this.#image);
    } finally {
      performer.closeAll();
    }
    if (picture) this.#image = rig.reboot(this.#image, picture);
    this.steps.push({ type: 'crash', text: picture ? 'power cut' : 'kill' });

    this.found = readFolder(rig.dir, (identity) => performer.timesOf(identity, cut.effects));
    const disk = new Disk(this.found, stage.number);
    disk.startsAfter = timeAfter(stage.disk);
    return { stage: { ...stage, disk, start: 0 }, cut: { ...cut, effects: 0 } };
  }

  #perform(performer: LogReplayer, { stage, cut }: Crash, provocations: readonly ForcedWriteback[]): void {
    const marks = stage.marks.slice(0, cut.marks);
    for (let [at, told] = [0, 0]; ; at++) {
      for (; marks[told]?.at === at; told++) {
        const mark = marks[told]!;
        if (mark.type === 'recovered') continue;
        performer.closeNamed();
        const text = show(this.#trial.workload.operations[mark.operation]);
        this.steps.push({ type: mark.type === 'began' ? 'apply' : mark.type, text });
      }
      if (at === cut.effects) return;
      const effect = stage.disk.log.effects[at]!;
      const { pages, commit } = provocations[at] ?? NO_WRITEBACK;
      performer.replay(at);
      this.steps.push(stepOf(effect));
      if (effect.type === 'write' && pages.length > 0) {
        performer.writeBack(effect.inode, pages);
        this.steps.push({ type: 'provoked', text: `writeback of ${tellPages(pages)}` });
      }
      if (commit) {
        this.#rig.commitJournal();
        this.steps.push({ type: 'provoked', text: 'journal commit' });
      }
    }
  }
}

function tellPages(pages: readonly number[]): string {
  if (pages.length === 1) return `page ${pages[0]}`;
  return pages.length > 8 ? `${pages.length} pages` : `pages ${pages.join(', ')}`;
}
