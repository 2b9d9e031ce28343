import { setTimeout as sleep } from 'node:timers/promises';
import picomatch from 'picomatch';
import { AdaptiveLimit } from '../../base/adaptive-limit.ts';
import { Caveats } from '../../base/caveats.ts';
import { CannotCheck } from '../../base/cannot-check.ts';
import { present } from '../../base/invariant.ts';
import { Disk } from '../../faults/disk/disk.ts';
import { ROOT, type View } from '../../faults/disk/view.ts';
import type { StepResult } from '../../faults/machine.ts';
import { EntryOrder } from './entry-order.ts';
import { launch, type Special } from './launch.ts';
import type { Runner, RunnerStep } from './protocol.ts';
import { byteString } from '../real-folder.ts';
import { firstDifference } from './self-check.ts';
import { Interpreter } from '../strace/interpreter.ts';
import { unseenWrite } from '../strace/call-context.ts';
import { Paths, textOfPath } from '../strace/paths.ts';
import { TracePipe } from '../strace/pipe.ts';
import { TracedChild } from './traced-child.ts';
import { kill, Workspace } from './workspace.ts';
import { mirror } from './write-view.ts';

/** SQLite rebuilds its shared-memory index from the write-ahead log. */
const ALWAYS_SCRATCH = ['*-shm'];

const FAULT_FREE_TIMEOUT_MS = 30_000;
const CLEANUP_TIMEOUT_MS = 2000;
const SELF_CHECK_TRIES = 20;

/** Keeps the real folder and one child ready for boot after boot. */
export class NativeHost {
  /** What the user should know about the runs so far. */
  readonly caveats: Caveats = new Caveats();
  readonly #runner: Runner;
  readonly #workspace = new Workspace();
  readonly #mount = byteString(this.#workspace.mount);
  readonly #order = new EntryOrder();
  readonly #limits: Readonly<Record<'faultFree' | 'afterFault', AdaptiveLimit>>;
  #child: TracedChild | undefined;
  /** The usual child, while one that was started for a single boot runs. */
  #parked: { readonly child: TracedChild | undefined } | undefined;
  #scratch: picomatch.Matcher[] = [];

  /** `timeout` is in seconds, and replaces the least time that a step is given. */
  constructor(runnerIn: (workspace: Workspace) => Runner, timeout?: number) {
    const given = timeout && timeout * 1000;
    const limit = (initial: number, lowered: number): AdaptiveLimit =>
      new AdaptiveLimit({ least: given ?? initial, times: 20 }, { least: given ?? lowered });
    this.#limits = { faultFree: limit(FAULT_FREE_TIMEOUT_MS, FAULT_FREE_TIMEOUT_MS), afterFault: limit(5000, 1000) };
    this.#runner = runnerIn(this.#workspace);
  }

  /** Makes the folder hold the view, and records what the steps do from now on on the disk. */
  async begin(view: View, disk: Disk, special?: Special): Promise<void> {
    await this.#tidy();
    if (special) {
      this.#parked = { child: this.#child };
      this.#child = undefined;
    }
    this.#child ??= await this.#start(special);
    mirror(view, ROOT, this.#workspace.mount);
    this.#order.sort(this.#mount);
    disk.clock = () => performance.timeOrigin + performance.now();
    this.#child.interpreter.recordOn(disk);
  }

  /** `afterFault` says that the step may well hang, and is not given as long. */
  send(
    step: RunnerStep,
    afterFault: boolean,
    ended: (result: StepResult) => void,
    refused: (error: unknown) => void,
  ): void {
    const child = present(this.#child, 'a boot has begun');
    child.interpreter.isReading = step.name === 'open' || step.name === 'read';
    if (step.name === 'read' && child.interpreter.disk.log.effects.length > 0 && this.#isAtRest(child)) {
      this.#order.sort(this.#mount);
    }
    const began = performance.now();
    const timeout = this.#limits[afterFault ? 'afterFault' : 'faultFree'].value;
    const measured = (result: StepResult): void => {
      for (const limit of Object.values(this.#limits)) {
        if (result.status === 'hung') limit.lower();
        else limit.sufficed(performance.now() - began);
      }
      this.#guard();
      ended(result);
    };
    child.send(step, timeout, measured, refused);
  }

  run(step: RunnerStep, afterFault: boolean): Promise<StepResult> {
    return new Promise((resolve, reject) => this.send(step, afterFault, resolve, reject));
  }

  /** Throws unless the log, replayed, gives the real folder. Background work may be ahead of the trace for a moment. */
  async selfCheck(): Promise<void> {
    const child = present(this.#child, 'a boot has begun');
    const text = (path: string): string => textOfPath(this.#mount, path);
    for (let tries = 1; !child.fate; tries++) {
      const path = firstDifference(child.interpreter.disk, ROOT, this.#mount, (at) => this.#isScratch(text(at)));
      if (path === undefined) return;
      if (tries === SELF_CHECK_TRIES) throw unseenWrite(text(path), 'the recorded calls do not give what it holds');
      await sleep(tries);
      child.catchUp();
    }
  }

  /** Stops recording, and kills the processes that the boot left. The next `begin` tidies the rest. */
  end(): void {
    if (this.#parked) {
      this.#retire();
      this.#child = this.#parked.child;
      this.#parked = undefined;
    }
    if (!this.#child) return;
    this.#child.interpreter.recordOn(Disk.empty());
    if (this.#child.fate) this.#retire();
    else this.#killStrays(this.#child);
  }

  dispose(): void {
    this.end();
    this.#retire();
    this.#workspace.dispose();
  }

  #isScratch(path: string): boolean {
    return this.#scratch.some((matches) => matches(path));
  }

  #isAtRest({ busy, interpreter, residents }: TracedChild): boolean {
    return !busy && !interpreter.holdsFiles() && [...interpreter.processes()].every((pid) => residents.has(pid));
  }

  async #start(special: Special | undefined): Promise<TracedChild> {
    const output = this.#workspace.newPipe();
    const interpreter = new Interpreter(new Paths(this.#mount, (path) => this.#isScratch(path)), this.caveats);
    interpreter.watch = special?.watch;
    const pipe = new TracePipe(output);
    const strace = launch(this.#runner, this.#workspace.core, output, special?.injection);
    const child = new TracedChild(strace, this.#runner, pipe, interpreter);
    this.#child = child;
    this.#guard();
    const loaded = await child.run({ name: 'load' }, FAULT_FREE_TIMEOUT_MS);
    if (loaded.status !== 'returned') {
      this.#retire();
      throw new CannotCheck(
        `The scenario did not load under strace: ${'error' in loaded ? String(loaded.error) : 'it hung'}`,
        'It must load in a process of its own, and strace 5.3 or later must be allowed to trace (in Docker: --cap-add SYS_PTRACE).',
      );
    }
    const patterns = [...ALWAYS_SCRATCH, ...(loaded.value as string[])];
    this.#scratch = patterns.map((pattern) => picomatch(pattern, { dot: true, basename: !pattern.includes('/') }));
    child.residents = interpreter.processes();
    return child;
  }

  /** Returns whether there were any. */
  #killStrays(child: TracedChild): boolean {
    child.catchUp();
    const strays = [...child.interpreter.processes()].filter((pid) => !child.residents.has(pid));
    strays.forEach(kill);
    return strays.length > 0;
  }

  /** Leaves a child with nothing of the last boot in it, or none. Starting a new one costs as much as dozens of boots. */
  async #tidy(): Promise<void> {
    this.end();
    const child = this.#child;
    if (!child) return;
    const holdsFiles = (): boolean => child.interpreter.holdsFiles();
    const deadline = performance.now() + CLEANUP_TIMEOUT_MS;
    while (!child.fate && this.#killStrays(child) && performance.now() < deadline) await sleep(1);
    if (child.busy || holdsFiles()) await child.run({ name: 'release', closes: holdsFiles() }, CLEANUP_TIMEOUT_MS);
    if (holdsFiles()) await child.run({ name: 'collect' }, CLEANUP_TIMEOUT_MS);
    if (this.#killStrays(child) || child.fate || child.busy || holdsFiles()) this.#retire();
  }

  #retire(): void {
    this.#child?.end();
    this.#child = undefined;
    this.#guard();
  }

  #guard(): void {
    const children = [this.#child, this.#parked?.child];
    this.#workspace.watch(children.flatMap((child) => (child ? [child.group, ...child.interpreter.processes()] : [])));
  }
}
