import { show } from '../../diagnosis/show.ts';
import { stepOf } from '../../diagnosis/timeline.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import { HOME_NAME, ROOT } from '../../faults/disk/view.ts';
import type { RealStep } from '../../formats/confirmation.ts';
import { diskAfter } from '../../histories/execute/running-boot.ts';
import { ScheduleChooser } from '../../histories/execute/chooser.ts';
import type { Executor } from '../../histories/execute/executor.ts';
import { RecoveryCache } from '../../histories/execute/recovery-cache.ts';
import { eventsOf, isEffect, type Crash } from '../../histories/execute/trace.ts';
import { VOID, type Verdict } from '../../histories/execute/verdict.ts';
import { NO_WRITEBACK, varied, type ForcedWriteback } from '../../native/loopback/forced-writeback.ts';
import { LogReplayer } from '../../native/loopback/log-replayer.ts';
import type { Image, LoopDevice } from '../../native/loopback/loop-device.ts';
import { readFolder } from '../../native/loopback/read-folder.ts';
import type { CandidateHistory } from './candidates.ts';
import { LogView } from '../../faults/disk/log-view.ts';

/** One try: a history whose crashes are real. Each recovery sees exactly what the real filesystem holds. */
export class RealHistory {
  readonly steps: RealStep[] = [];
  /** What the filesystem held after the latest crash. */
  found: Disk | undefined;
  readonly #device: LoopDevice;
  readonly #executor: Executor;
  #image: Image;

  constructor(device: LoopDevice, prepared: Image, executor: Executor) {
    this.#device = device;
    // With a cache of its own, no recovery is recalled instead of run.
    this.#executor = executor.with({ cache: new RecoveryCache() });
    this.#image = device.copy(prepared);
  }

  /** With `random`, the candidate's writeback is varied. */
  async run(candidate: CandidateHistory, random?: () => number): Promise<Verdict> {
    this.#device.mount(this.#image);
    const verdict = await this.#boots(candidate, random);
    this.#device.unmount();
    this.#device.discard(this.#image);
    return verdict;
  }

  async #boots({ schedule, first, writeback }: CandidateHistory, random?: () => number): Promise<Verdict> {
    const executor = this.#executor;
    const chooser = new ScheduleChooser(schedule);
    let { trace } = first;
    let cut = chooser.ending([first.cut]);
    while (cut) {
      const planned = writeback[trace.number - 1] ?? [];
      const effects = trace.disk.log.effects.slice(0, cut.effects);
      const crash = this.#crash({ trace, cut }, random ? varied(effects, planned, random) : planned);
      if (!chooser.continues()) return executor.recover(crash, chooser);
      const next = await executor.nextBoot(crash, chooser);
      if (next.type !== 'traced') return next;
      trace = next.trace;
      cut = chooser.ending(executor.cutsOf(trace));
    }
    return VOID;
  }

  /** Makes a boot's calls up to its cut. Gives the same crash, but with a disk that leaves nothing to choose. */
  #crash({ trace, cut }: Crash, writeback: readonly ForcedWriteback[]): Crash {
    const device = this.#device;
    const replayer = new LogReplayer(device, trace.disk);
    let picture: Image | undefined;
    try {
      this.#replay(replayer, { trace, cut }, writeback);
      if (cut.crash === 'power') picture = device.copy(this.#image);
    } finally {
      replayer.closeAll();
    }
    if (picture) this.#image = device.reboot(this.#image, picture);
    this.steps.push({ type: 'crash', text: picture ? 'power cut' : 'kill' });

    const hasHome = trace.disk.lookup(ROOT, HOME_NAME) !== undefined;
    this.found = readFolder(device.dir, (identity) => replayer.timesOf(identity, cut.effects), hasHome);
    const printed = new LogView(trace.disk.base, trace.disk.log, cut.effects).attribute(ROOT, 'printed');
    this.found.setAttributes(ROOT, { printed }, 'print', '');
    const powerCuts = trace.disk.attribute(ROOT, 'powerCuts') + (picture ? 1 : 0);
    this.found.setAttributes(ROOT, { powerCuts }, 'reboot', '.');
    const disk = diskAfter(trace.disk, trace.number, this.found);
    return { trace: { ...trace, disk, start: 0 }, cut: { ...cut, effects: 0 } };
  }

  #replay(replayer: LogReplayer, { trace, cut }: Crash, writeback: readonly ForcedWriteback[]): void {
    let at = 0;
    for (const event of eventsOf(trace, cut)) {
      if (isEffect(event)) {
        replayer.replay(at);
        this.steps.push(stepOf(event));
        this.#force(replayer, event, writeback[at] ?? NO_WRITEBACK);
        at++;
      } else if (event.type !== 'recovered') {
        replayer.closeNamed();
        const text = show(this.#executor.workload.operations[event.operation]);
        this.steps.push({ type: event.type === 'began' ? 'apply' : event.type, text });
      }
    }
  }

  #force(replayer: LogReplayer, effect: Effect, { pages, commit }: ForcedWriteback): void {
    if (effect.type === 'write' && pages.length > 0) {
      replayer.writeBack(effect.inode, pages);
      this.steps.push({ type: 'provoked', text: `writeback of ${tellPages(pages)}` });
    }
    if (commit) {
      this.#device.commitJournal();
      this.steps.push({ type: 'provoked', text: 'journal commit' });
    }
  }
}

function tellPages(pages: readonly number[]): string {
  if (pages.length === 1) return `page ${pages[0]}`;
  return pages.length > 8 ? `${pages.length} pages` : `pages ${pages.join(', ')}`;
}
