/** Runs a recovery to see what it does: where it reads each file, and which calls it makes. Nothing is judged. */
import type { Disk } from '../../faults/disk/disk.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import { ask, RecordingView, type Answer, type Detail, type QuestionName } from '../../faults/disk/questions.ts';
import type { Inode, View } from '../../faults/disk/view.ts';
import { diskStartingAt, restartAfter } from '../../histories/execute/restart.ts';
import { withBoot } from '../../histories/execute/running-boot.ts';
import type { Crash } from '../../histories/execute/trace.ts';
import { isStepFailure, type Observation } from '../../model/observation.ts';
import { isChange, type Lab } from './lab.ts';

export interface WatchedRecovery {
  readonly observation: Observation;
  /** By inode, the line that first read its bytes, or else its size. */
  readonly reads: ReadonlyMap<number, string | undefined>;
  /** The changes that `open` and `read` made. */
  readonly repairs: readonly Effect[];
  /** Those of the operations after them, and of `close`. */
  readonly later: readonly Effect[];
}

export async function watch(
  lab: Lab,
  left: View,
  places: readonly number[] = [],
  crash: Crash = lab.history.failure.crash,
): Promise<WatchedRecovery> {
  const { harness, workload } = lab.history.executor;
  const number = lab.trace.number + 1;
  const view = new ReadLog(left, () => disk.site);
  const disk: Disk = diskStartingAt(restartAfter(crash), number, view);
  const settings = {
    disk,
    number,
    sites: harness.shapes.sitesTellCalls,
    last: true,
    isAfterFault: (): boolean => true,
    peek: (): View => left,
  };
  const changes = (): Effect[] => disk.log.effects.filter(isChange);
  return withBoot(harness.machine, settings, async (boot) => {
    const observation = await boot.observe();
    const repairs = changes();
    if (!isStepFailure(observation) && places.length > 0) await boot.apply(workload, places);
    const reads = new Map([...view.sizes, ...view.bytes]);
    await boot.close();
    return { observation, reads, repairs, later: changes().slice(repairs.length) };
  });
}

class ReadLog extends RecordingView {
  readonly bytes = new Map<number, string | undefined>();
  readonly sizes = new Map<number, string | undefined>();
  readonly #view: View;
  readonly #site: () => string | undefined;

  constructor(view: View, site: () => string | undefined) {
    super();
    this.#view = view;
    this.#site = site;
  }

  protected override answer(question: QuestionName, inode: Inode, detail: Detail, length: number): Answer {
    const seen = question === 'read' ? this.bytes : question === 'size' ? this.sizes : undefined;
    if (seen && !seen.has(inode.id)) seen.set(inode.id, this.#site());
    return ask(this.#view, question, inode, detail, length);
  }
}
