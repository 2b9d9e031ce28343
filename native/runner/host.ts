/**
 * Runs boot after boot on a real folder. It picks the child that a boot needs, puts the disk in its folder, and times the
 * steps. Some ways of tracing are dear, so they are used only once the subject has shown that it needs them.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { AdaptiveLimit } from '../../base/adaptive-limit.ts';
import { Caveats } from '../../base/caveats.ts';
import { present } from '../../base/invariant.ts';
import { ROOT, type View } from '../../faults/disk/view.ts';
import { StartOver, type StepResult } from '../../faults/machine.ts';
import { unseenWrite } from '../strace/call-context.ts';
import { textOfPath } from '../strace/paths.ts';
import { Sites } from '../strace/sites.ts';
import { Children, straysOf, type Station } from './children.ts';
import type { Injection, Tracing } from './launch.ts';
import { MappedFiles } from './mapped-files.ts';
import type { Runner, RunnerStep } from './protocol.ts';
import type { Recorder } from './recorder.ts';
import { firstDifference, type Skips } from './folder-check.ts';
import type { StepReport, TracedChild } from './traced-child.ts';
import { Workspace } from './workspace.ts';
import type { Bind } from '../../faults/disk/binds.ts';

const FAULT_FREE_TIMEOUT_MS = 30_000;
const SELF_CHECK_TRIES = 20;
/** How many times as long a step may take while its calls are stopped at, or their stacks printed. */
const SLOW_TRACING = 4;

const LEFT_RUNNING =
  'A process or a timer of the subject was still at work when its boot ended. What it would have done later was not tried.';

const TIMED_OUT = 'A step was stopped because it had not ended in time. It might have ended later.';

/** What a boot needs beyond the usual. */
export interface BootNeeds {
  readonly stacks?: boolean | undefined;
  /** A child in which an I/O fault can be brought about at any stop. */
  readonly liveFaults?: boolean | undefined;
  /** A new child, whose calls the recorder sees from its start. */
  readonly isCounted?: boolean | undefined;
  readonly injection?: Injection | undefined;
}

/** `effects` is how many of the recorder's belong before the step's end. */
export type StepEnded = (result: StepResult, effects: number) => void;

export class NativeHost {
  /** What the user should know about the runs so far. */
  readonly caveats: Caveats = new Caveats();
  readonly mappedFiles: MappedFiles = new MappedFiles();
  readonly sites: Sites = new Sites();
  /** Whether the boot id changes at a power cut. */
  followsBootId = false;
  /** Whether the search has asked for I/O errors. */
  injectsErrors = false;
  readonly #workspace: Workspace;
  readonly #runner: Runner;
  readonly #children: Children;
  readonly #limits: Readonly<Record<'faultFree' | 'afterFault', AdaptiveLimit>>;
  #boot: { readonly station: Station; readonly recorder: Recorder } | undefined;
  #hasRestarted = false;

  /** `timeout` is in seconds, and replaces the least time that a step is given. */
  constructor(runnerIn: (workspace: Workspace) => Runner, timeout?: number, binds?: readonly Bind[]) {
    this.#workspace = new Workspace(binds);
    const given = timeout && timeout * 1000;
    const limit = (initial: number, lowered: number): AdaptiveLimit =>
      new AdaptiveLimit({ least: given ?? initial, times: 20 }, { least: given ?? lowered });
    this.#limits = { faultFree: limit(FAULT_FREE_TIMEOUT_MS, FAULT_FREE_TIMEOUT_MS), afterFault: limit(5000, 1000) };
    this.#runner = runnerIn(this.#workspace);
    this.#children = new Children(this.#runner, this.#workspace, this.caveats);
  }

  /** Makes a real folder hold the view. The recorder gets what the steps do from now on. */
  async begin(view: View, recorder: Recorder, needs: BootNeeds = {}): Promise<Station> {
    const { stacks = false, liveFaults = false, isCounted, injection } = needs;
    const kind = {
      stops: liveFaults || (recorder.isCut && this.mappedFiles.anyWritable),
      stacks,
      omits: this.#needlessCalls(recorder, stacks),
      replaceable: liveFaults,
      injection,
      hasSmallDisk: liveFaults,
      powerCuts: this.followsBootId ? recorder.disk.attribute(ROOT, 'powerCuts') : 0,
    };
    this.#hasRestarted ||= recorder.bootNumber > 1;
    const station = await this.#children.get(kind, isCounted ? recorder : undefined);
    const { child, mirror } = station;
    mirror.update(view, ROOT, this.mappedFiles.ids);
    recorder.begin(child.interpreter.paths, mirror.folder, kind.stops);
    child.interpreter.recordOn(recorder.disk, recorder);
    child.atMark = (runner) => recorder.endStep(runner);
    this.#boot = { station, recorder };
    return station;
  }

  /** Whether the step has nothing to do. */
  skips(step: RunnerStep): boolean {
    return this.#runner.skips(step);
  }

  /** `afterFault` says that the step may well hang, and is not given as long. */
  send(step: RunnerStep, afterFault: boolean, ended: StepEnded, refused: (error: unknown) => void): void {
    const { station, recorder } = present(this.#boot, 'a boot has begun');
    const { child, mirror } = station;
    child.interpreter.isReading = step.name === 'open' || step.name === 'read';
    if (step.name === 'read' && recorder.hasChangedNames && isAtRest(child)) mirror.sort();

    const isSlow = child.tracing.stops || child.tracing.stacks;
    const timeout = this.#limits[afterFault ? 'afterFault' : 'faultFree'].value * (isSlow ? SLOW_TRACING : 1);
    const began = performance.now();
    const measured = (report: StepReport): void => {
      for (const limit of Object.values(this.#limits)) {
        if (report.result.status === 'hung') limit.lower();
        else if (!isSlow) limit.sufficed(performance.now() - began);
      }
      this.#children.guard();
      // A run on withheld pages may be void.
      if (report.result.status === 'hung' && !recorder.withheld) this.caveats.add('native-timeout', TIMED_OUT);
      if (this.#learnsOfBootId(child)) return refused(new StartOver("The subject reads the kernel's boot id."));
      if (step.name === 'close' && recorder.isCut && report.result.status === 'returned') {
        child.catchUp();
        if (report.reply?.hasTimers || straysOf(child).length > 0)
          this.caveats.add('native-left-running', LEFT_RUNNING);
      }
      ended(report.result, recorder.effectsOf(step, report));
    };
    child.send(step, timeout, measured, refused);
  }

  run(step: RunnerStep, afterFault: boolean): Promise<{ result: StepResult; effects: number }> {
    return new Promise((resolve, reject) => {
      this.send(step, afterFault, (result, effects) => resolve({ result, effects }), reject);
    });
  }

  /** Throws unless the log, replayed, gives the real folder. Background work may be ahead of the trace for a moment. */
  async selfCheck(): Promise<void> {
    const { station, recorder } = present(this.#boot, 'a boot has begun');
    const { child, mirror } = station;
    const text = (path: string): string => textOfPath(mirror.folder, path);
    const skips: Skips = {
      isScratch: (path) => this.#children.isScratch(text(path)),
      isUnchanged: (file, path, stats) =>
        mirror.isUnchanged(recorder.quietView, file, path, stats, this.mappedFiles.ids),
    };
    for (let tries = 1; !child.fate; tries++) {
      const path = firstDifference(recorder.quietView, ROOT, mirror.folder, skips);
      if (path === undefined) return recorder.checkModes();
      if (tries === SELF_CHECK_TRIES) throw unseenWrite(text(path), 'the recorded calls do not give what it holds');
      await sleep(tries);
      child.catchUp();
      recorder.findStores();
    }
  }

  /** Stops recording, and kills the processes that the boot left. */
  end(): void {
    this.#boot = undefined;
    this.#children.release();
  }

  dispose(): void {
    this.#children.dispose();
    this.#workspace.dispose();
  }

  #needlessCalls({ isCut, bootNumber }: Recorder, stacks: boolean): Tracing['omits'] {
    // A stack costs a hundred times what a call does. The boot has run before, so it is known whether it maps files.
    if (stacks) {
      const omits: Tracing['omits'] = this.#runner.marksByStat ? [] : ['stats'];
      return this.mappedFiles.ids.size > 0 ? omits : [...omits, 'mappings'];
    }
    return !isCut && bootNumber > 1 && this.#runner.startsQuickly ? ['timing'] : [];
  }

  /** Whether it has just turned out that recoveries so far were given the wrong boot id. */
  #learnsOfBootId({ interpreter }: TracedChild): boolean {
    if (this.followsBootId || !interpreter.readsBootId) return false;
    this.followsBootId = true;
    return this.#hasRestarted;
  }
}

function isAtRest(child: TracedChild): boolean {
  return !child.busy && !child.interpreter.holdsFiles() && straysOf(child).length === 0;
}
