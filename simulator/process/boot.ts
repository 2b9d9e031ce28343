import fs from 'node:fs';
import { present } from '../../base/invariant.ts';
import { andThen } from '../../faults/machine.ts';
import type {
  Awaitable,
  Batch,
  Boot,
  BootSettings,
  Environment,
  LateAct,
  StepResult,
  Subject,
} from '../../faults/machine.ts';
import { DIR, liveBoot, setLiveBoot } from './context.ts';
import { BatchRun } from './batch.ts';
import { runBackground } from './drive.ts';
import { hasUntriedTimerNear, lastUntriedTimer, passTime } from './idle.ts';
import { findLateActs } from './late-acts.ts';
import { shutDown } from './shutdown.ts';
import { conclude, runStep } from './step.ts';
import { type SimulatorHost, VirtualProcess } from './virtual-process.ts';

/** Where each boot gets its subject. */
export interface SubjectSource {
  /** Work that is done once, outside any boot. Nothing when there is none left. */
  prepare(): Promise<void> | undefined;
  /** Runs inside the boot. */
  load(process: VirtualProcess, settings: BootSettings): Awaitable<Subject>;
}

const NOTHING = { status: 'returned', value: undefined } as const;

export class VirtualBoot implements Boot {
  private readonly process: VirtualProcess;
  private readonly source: SubjectSource;
  private readonly settings: BootSettings;
  private subject: Subject | undefined;
  private opened: { readonly value: unknown } | undefined;

  constructor(host: SimulatorHost, source: SubjectSource, settings: BootSettings) {
    this.process = new VirtualProcess(host, settings);
    this.source = source;
    this.settings = settings;
    const { clock } = this.process;
    // V8 puts a function that is written straight into a property in the old generation, where it would hold the whole boot.
    const now = (): number => clock.wall;
    settings.disk.clock = now;
    settings.disk.startsAt = clock.origin;
    setLiveBoot(this.process);
  }

  setup(): Awaitable<StepResult> {
    return this.start((subject, environment) => subject.setup?.(environment));
  }

  open(): Awaitable<StepResult> {
    return andThen(
      this.start((subject, environment) => subject.open(environment)),
      (result) => {
        if (result.status === 'returned') this.opened = result;
        return result;
      },
    );
  }

  read(): Awaitable<StepResult> {
    if (this.settings.readsAtRest && this.process.mayHaveWork)
      return runBackground(this.process).then(() => this.readNow());
    return this.readNow();
  }

  private readNow(): Awaitable<StepResult> {
    this.process.hasOverlapped ||= this.process.hasPendingCalls;
    return runStep(this.process, 'read', () => this.loaded.read(this.system));
  }

  apply(batch: Batch): Awaitable<void> {
    this.process.onNews?.(this.settings.last ? 'follow-up' : 'operations');
    const apply = (operation: unknown): unknown => this.loaded.apply(this.system, operation);
    return new BatchRun(this.process, batch, apply, this.settings.numberFor).run();
  }

  async waitUntil(time: number): Promise<StepResult> {
    await passTime(this.process, time - this.process.clock.origin);
    return conclude(this.process, NOTHING);
  }

  findLateActs(): Promise<LateAct[]> {
    return findLateActs(this.process);
  }

  nextTimerAt(): number | undefined {
    const { loop, clock } = this.process;
    const timer = loop.timers.firstWithin(Infinity);
    return timer && clock.origin + timer.due;
  }

  close(): Awaitable<StepResult> {
    const { alive, loop } = this.process;
    const untried = alive && this.settings.last ? lastUntriedTimer(this.process) : undefined;
    if (untried) return passTime(this.process, untried.due).then(() => this.closeNow());
    const idles = alive && this.opened && this.subject?.close && loop.timers.first && this.settings.idles?.();
    return idles ? runBackground(this.process).then(() => this.closeNow()) : this.closeNow();
  }

  /** After a signal, the handler is the program's way to close. */
  private closeNow(): Awaitable<StepResult> {
    const { process, subject, opened } = this;
    if (!process.alive) {
      const ending = conclude(process, NOTHING);
      // A process may quit when it has been idle for long enough.
      return process.quitWith === 0 ? NOTHING : ending;
    }
    const closes = opened && subject?.close && !process.isSignalled;
    const closed = closes ? runStep(process, 'close', () => subject.close?.(opened.value)) : NOTHING;
    return andThen(closed, (result) =>
      andThen(shutDown(process), (isCutShort): StepResult => {
        const outcome = conclude(process, result);
        // To quit is a way to close.
        if (process.quitWith !== undefined) return { ...NOTHING, hasErrorStatus: process.quitWith !== 0 };
        if (outcome.status !== 'returned') return outcome;
        const hasErrorStatus = process.exitCode !== 0;
        return isCutShort || hasErrorStatus ? { ...outcome, isCutShort, hasErrorStatus } : outcome;
      }),
    );
  }

  hasWorkLeft(): boolean {
    const { loop } = this.process;
    const hasHooks = this.process.listensTo('exit') || this.process.listensTo('beforeExit');
    return hasHooks || loop.hasReadyWork || loop.jobs > 0 || loop.timers.first !== undefined;
  }

  mayRace(): boolean {
    const { process } = this;
    return process.hasOverlapped || process.hasPendingCalls || hasUntriedTimerNear(process);
  }

  stop(): void {
    this.process.stop();
    if (liveBoot() === this.process) setLiveBoot(undefined);
  }

  private get loaded(): Subject {
    return present(this.subject, 'a boot opens before it reads or applies');
  }

  private get system(): unknown {
    return present(this.opened, 'a boot opens before it reads or applies').value;
  }

  private start(call: (subject: Subject, environment: Environment) => unknown): Awaitable<StepResult> {
    const begin = (subject: Subject): unknown => call((this.subject = subject), { dir: DIR, fs });
    const body = (): unknown => andThen(this.subject ?? this.source.load(this.process, this.settings), begin);
    return andThen(this.source.prepare(), () => runStep(this.process, 'open', body));
  }
}
