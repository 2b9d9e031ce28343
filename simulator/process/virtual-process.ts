/**
 * A reboot starts no real process. What a process would have of its own is kept here instead: a pid, a clock, an event
 * loop, random streams and listeners. When the boot stops, none of its pending work ever runs.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import { EventEmitter } from 'node:events';
import { constants } from 'node:os';
import type { Caveats } from '../../base/caveats.ts';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Actor } from '../../faults/disk/actors.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import { withWindowsFolders } from '../../faults/disk/home.ts';
import type { BootSettings, LateAct, StepResult } from '../../faults/machine.ts';
import { randomStream } from '../../base/random.ts';
import { bootTime, Clock } from './clock.ts';
import { type BootContext, bootStorage, type Layout } from './context.ts';
import { Loop, PendingCall } from './loop.ts';
import { PID_STEP, type Siblings } from './siblings.ts';
import { signalsHandledBy } from './signals.ts';
import type { Timeouts } from './timeouts.ts';
import { LoopTask, Timeout } from './timer.ts';
import { TimerOrigin, type SiteIn } from './timer-origin.ts';
import type { Replies } from './replies.ts';
import { Scheduler, STEP_MILLISECONDS, type Scheduled } from './scheduler.ts';
import type { Request } from './sleep-set.ts';
import { setEnvironment } from './layout.ts';
import type { System } from '../../faults/profiles.ts';

/** What the boots of one machine have in common. */
export interface SimulatorHost {
  readonly seed: number;
  readonly freshModules: boolean;
  readonly timeouts: Timeouts;
  readonly caveats: Caveats;
  readonly layout: Layout;
  readonly siteIn?: SiteIn;
  /** Whether some boot has read the clock or set a timer. */
  hasShownTime?: boolean;
  /** The lines whose timers a first boot could wait for. */
  triedTimers?: Set<string>;
  /** The series of timers that were seen to end when the process was left alone. */
  finiteSeries?: Set<string>;
}

/** Whose randomness is being drawn: a step's name or an operation's index, in some boot. */
export interface StepIdentity {
  readonly number: number;
  readonly step: string | number;
  stream: (() => number) | undefined;
}

/** Above Linux's largest pid, so never a real one. */
export const FIRST_PID = 5_000_000;

const OPENING: Actor = { kind: 'open' };
const EXIT_HOOK: Actor = { kind: 'hook', name: 'exit' };

/** Tells overlapping operations apart. */
export const operationStorage = new AsyncLocalStorage<StepIdentity>();

/** The process that the subject believes it runs in, for one boot. */
export class VirtualProcess implements BootContext, Scheduled {
  readonly host: SimulatorHost;
  readonly number: number;
  readonly sites: boolean;
  readonly system: System | undefined;
  readonly lateActs: readonly LateAct[] | undefined;
  readonly caveats: Caveats;
  readonly clock: Clock;
  readonly loop: Loop;
  /** Nothing in a boot that takes the plain order. */
  readonly scheduler: Scheduler | undefined;
  alive = true;
  cwd: string | undefined;
  umask: number | undefined;
  identity: StepIdentity;
  /** Why the process ended before it was stopped. */
  ending: StepResult | undefined;
  refusal: CannotCheck | undefined;
  /** Node does not tell whether microtasks are queued, but without a promise or a tick there can be none. */
  madeAsyncResources = false;
  onNews: ((event: string) => void) | undefined;
  /** The real processes that it started. */
  children: { readonly pid?: number | undefined }[] | undefined;
  /** Set if it shares the disk with other processes. */
  siblings: Siblings | undefined;
  /** Set once it listens on a socket. */
  replies: Replies | undefined;
  /** Whether a signal has come from outside. */
  isSignalled = false;
  /** Whether it has sent itself the signal to quit. That stands for the one from outside. */
  isQuitting = false;
  /** The status with which it ended itself. */
  quitWith: number | undefined;
  /** What the subject put in the place of `process.emit`, as signal-exit does. */
  ownEmit: ((event: string, ...args: unknown[]) => unknown) | undefined;
  ownReallyExit: unknown;
  awaitedActs: Set<LateAct> | undefined;
  /** How often it has slept synchronously since a step last began. */
  sleeps = 0;
  tasksRun = 0;
  /** Whether something ran while other work could have gone first. */
  hasOverlapped = false;
  private currentActor: Actor = OPENING;
  private readonly runningSteps: Actor[] = [];
  private readonly hostsExitCode = process.exitCode;
  private isExiting = false;
  private readonly ownDisk: Disk | undefined;
  private emitter: EventEmitter | undefined;
  private cleanups: (() => void)[] | undefined;

  /** Without settings there is no disk: modules can be loaded, but no step can run. */
  constructor(host: SimulatorHost, settings: BootSettings | undefined) {
    this.host = host;
    this.ownDisk = settings?.disk;
    this.number = settings?.number ?? 0;
    this.sites = settings?.sites ?? false;
    this.system = settings?.system;
    this.lateActs = settings?.lateActs;
    this.caveats = settings?.caveats ?? host.caveats;
    this.clock = new Clock(settings?.disk.startsAt ?? bootTime(this.number, settings?.disk.startsAfter ?? 0));
    this.loop = new Loop(this.clock);
    this.scheduler = settings && (settings.order || settings.turn) && new Scheduler(this, settings);
    this.identity = { number: this.number, step: 'open', stream: undefined };
    this.cwd = host.layout.cwd;
    if (host.layout.environment)
      this.onStop(
        setEnvironment(
          this.system?.platform === 'win32' ? withWindowsFolders(host.layout.environment) : host.layout.environment,
        ),
      );
  }

  get layout(): Layout {
    return this.host.layout;
  }

  get disk(): Disk {
    return (
      this.ownDisk ??
      this.refuse(
        new CannotCheck(
          'The scenario used the simulated disk while its module was loading.',
          'Move that work into setup or open.',
        ),
      )
    );
  }

  /** After a restart it may be the pid that the last boot had. */
  get pid(): number {
    const { ownDisk: disk, number } = this;
    const isReused = number > 1 && disk?.isPidReused(`own ${number}`);
    if (disk) disk.hasShownPid = true;
    return FIRST_PID + (isReused ? number - 1 : this.currentIdentity().number) + (this.siblings?.index ?? 0) * PID_STEP;
  }

  get hasShownPid(): boolean {
    return this.ownDisk?.hasShownPid ?? false;
  }

  /** Whether some process has taken the pid that one of an earlier boot had. */
  isTakenOver(pid: number): boolean {
    const boot = (pid - FIRST_PID) % PID_STEP;
    return boot >= 1 && boot < this.number && this.disk.isPidReused(`${pid} ${this.number}`);
  }

  /** What the subject has made of `process.exitCode`, which Node does not let us keep apart from the real one. */
  get exitCode(): number {
    return process.exitCode === this.hostsExitCode ? 0 : Number(process.exitCode ?? 0);
  }

  get actor(): Actor {
    return this.currentActor;
  }

  set actor(actor: Actor) {
    this.currentActor = actor;
    if (this.ownDisk) this.ownDisk.actor = actor;
  }

  get hasPendingCalls(): boolean {
    return this.loop.hasCalls;
  }

  get mayHaveWork(): boolean {
    const { alive, loop, madeAsyncResources } = this;
    return alive && (madeAsyncResources || loop.hasReadyWork || loop.jobs > 0 || loop.timers.first !== undefined);
  }

  beginStep(identity: StepIdentity, actor: Actor): Actor {
    this.identity = identity;
    this.actor = actor;
    this.runningSteps.push(actor);
    this.sleeps = 0;
    this.scheduler?.stepBegins();
    return actor;
  }

  endStep(actor: Actor): void {
    this.runningSteps.splice(this.runningSteps.indexOf(actor), 1);
    if (this.alive) this.host.timeouts.firings.sufficed(this.sleeps);
  }

  get hasListened(): boolean {
    return this.emitter !== undefined;
  }

  /** The listeners that the subject put on `process`. */
  get events(): EventEmitter {
    return (this.emitter ??= new EventEmitter().setMaxListeners(0));
  }

  random(): number {
    const identity = this.currentIdentity();
    return (identity.stream ??= randomStream(this.host.seed, identity.number, this.streamName(identity)))();
  }

  submit(complete: () => void, request?: Request, actor: Actor = this.actor): void {
    if (!this.alive) return;
    if (request?.isSlow) this.scheduler?.flushBegins(request);
    this.loop.submit(new PendingCall(complete, actor, request));
  }

  beforeSynchronous(request: Request): void {
    this.hasOverlapped ||= this.loop.hasCalls;
    this.scheduler?.beforeSynchronous(request);
  }

  subjectResumes(): void {
    this.scheduler?.subjectResumes();
  }

  timerOrigin(): TimerOrigin {
    return new TimerOrigin(this.host.siteIn);
  }

  listensTo(event: string): boolean {
    return (this.emitter?.listenerCount(event) ?? 0) > 0 || (event === 'exit' && this.ownEmit !== undefined);
  }

  emit(event: string, ...args: unknown[]): void {
    if (this.ownEmit) this.ownEmit.call(process, event, ...args);
    else this.emitter?.emit(event, ...args);
  }

  handledSignals(): string[] {
    return this.emitter && !this.isSignalled && !this.isQuitting ? signalsHandledBy(this.emitter) : [];
  }

  deliveryOf(signal: string): LoopTask {
    this.isSignalled = true;
    return this.handlerTaskOf(signal);
  }

  handlerTaskOf(signal: string): LoopTask {
    const number = constants.signals[signal as NodeJS.Signals];
    return new LoopTask(() => this.emit(signal, signal, number), { kind: 'signal', name: signal });
  }

  /** Nothing that they start is heard of again, and an error in one only ends the process sooner. */
  runExitHooks(status: number): void {
    if (this.isExiting || !this.alive) return;
    this.isExiting = true;
    try {
      this.actor = EXIT_HOOK;
      if (this.listensTo('exit')) bootStorage.run(this, () => this.emit('exit', status));
    } catch (error) {
      if (error instanceof CannotCheck) this.refusal ??= error;
    }
    // The thread pool may yet do what it was given: an async write in a hook empties its file, and writes nothing.
    const unheard = this.alive ? this.loop.calls.filter(({ request }) => request?.hasEffect && !request.isDone) : [];
    if (unheard.length > 0 && this.scheduler?.choose(2) === 1)
      for (const call of unheard) this.scheduler.runUnheard(call);
  }

  external(): () => void {
    return this.loop.hold('jobs');
  }

  refuse(error: CannotCheck): never {
    this.refusal ??= error;
    this.loop.wake?.();
    throw error;
  }

  run(task: LoopTask): void {
    const { callback } = task;
    this.tasksRun++;
    this.loop.changes++;
    this.hasOverlapped ||= this.hasRival;
    this.actor = this.actorOf(task);
    if (callback) task.runInAsyncScope(() => bootStorage.run(this, () => this.guard(callback)));
  }

  /** Runs a callback that has no caller to catch what it throws. */
  guard(callback: () => void): void {
    try {
      callback();
    } catch (error) {
      this.uncaught(error, 'uncaughtException');
    }
  }

  /** As in Node, the process lives on only if it has a handler. */
  uncaught(error: unknown, origin: 'uncaughtException' | 'unhandledRejection', promise?: unknown): void {
    if (!this.alive) return;
    if (error instanceof CannotCheck) this.refusal ??= error;
    try {
      if (origin === 'unhandledRejection' && this.emitter?.emit(origin, error, promise)) return;
      this.emitter?.emit('uncaughtExceptionMonitor', error, origin);
      if (this.emitter?.emit('uncaughtException', error, origin)) return;
      this.runExitHooks(1);
      this.end({ status: 'died', error });
    } catch (thrown) {
      this.end({ status: 'died', error: thrown });
    }
  }

  end(ending: StepResult): void {
    if (this.alive) this.ending = ending;
    this.alive = false;
    this.loop.wake?.();
  }

  onStop(cleanup: () => void): void {
    (this.cleanups ??= []).push(cleanup);
  }

  stop(): void {
    this.alive = false;
    this.host.hasShownTime ||= this.clock.wasRead || this.loop.timers.wereUsed;
    this.loop.wake?.();
    while (this.cleanups?.length) this.cleanups.pop()?.();
  }

  /** Whether more work is ready, a timer is near enough to fire in the middle of a step, or a signal has a handler. */
  private get hasRival(): boolean {
    const { loop, clock } = this;
    const isTimerNear = loop.timers.firstWithin(clock.elapsed + STEP_MILLISECONDS) !== undefined;
    return loop.hasReadyWork || isTimerNear || this.listensTo('SIGTERM') || this.listensTo('SIGINT');
  }

  /** A step that sleeps is still that step. Any other timer acts by itself, as one does that cuts into a call of its step. */
  private actorOf(task: LoopTask): Actor {
    const owner = task.actor ?? this.actor;
    if (!(task instanceof Timeout)) return owner;
    const isAsleep = this.runningSteps.includes(owner) && !this.loop.calls.some(({ actor }) => actor === owner);
    return isAsleep && !task.repeats ? owner : { kind: 'timer', site: this.sites ? task.site : undefined };
  }

  /** An operation draws the same numbers in whichever process it runs, but each process opens with its own. */
  private streamName({ step }: StepIdentity): string | number {
    return typeof step === 'string' && this.siblings?.index ? `${step} ${this.siblings.index}` : step;
  }

  private currentIdentity(): StepIdentity {
    return operationStorage.getStore() ?? this.identity;
  }
}

/** The process that the running code belongs to, alive or not. */
export function callingProcess(): VirtualProcess | undefined {
  const boot = bootStorage.getStore();
  return boot instanceof VirtualProcess ? boot : undefined;
}
