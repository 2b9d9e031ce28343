/**
 * A reboot starts no real process. What a process would have of its own is kept here instead: a pid, a clock, an event
 * loop, random streams and listeners. When the boot stops, none of its pending work ever runs.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import { EventEmitter } from 'node:events';
import type { Caveats } from '../../base/caveats.ts';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import { withWindowsFolders } from '../../faults/disk/home.ts';
import type { BootSettings, StepResult } from '../../faults/machine.ts';
import { randomStream } from '../../base/random.ts';
import { bootTime, Clock } from './clock.ts';
import { type BootContext, bootStorage, type Layout } from './context.ts';
import { Loop } from './loop.ts';
import { PID_STEP, type Siblings } from './siblings.ts';
import type { Timeouts } from './timeouts.ts';
import type { LoopTask } from './timer.ts';
import { setEnvironment } from './layout.ts';
import type { System } from '../../faults/profiles.ts';

/** What the boots of one machine have in common. */
export interface SimulatorHost {
  readonly seed: number;
  readonly freshModules: boolean;
  readonly timeouts: Timeouts;
  readonly caveats: Caveats;
  readonly layout: Layout;
}

/** Whose randomness is being drawn: a step's name or an operation's index, in some boot. */
export interface Identity {
  readonly number: number;
  readonly step: string | number;
  stream: (() => number) | undefined;
}

/** Above Linux's largest pid, so never a real one. */
export const FIRST_PID = 5_000_000;

/** Tells overlapping operations apart. */
export const operationStorage = new AsyncLocalStorage<Identity>();

/** The process that the subject believes it runs in, for one boot. */
export class VirtualProcess implements BootContext {
  readonly host: SimulatorHost;
  readonly number: number;
  readonly sites: boolean;
  readonly system: System | undefined;
  readonly caveats: Caveats;
  readonly clock: Clock;
  readonly loop: Loop;
  alive = true;
  cwd: string | undefined;
  umask: number | undefined;
  identity: Identity;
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
    this.caveats = settings?.caveats ?? host.caveats;
    this.clock = new Clock(bootTime(this.number, settings?.disk.startsAfter ?? 0));
    this.loop = new Loop(this.clock, settings?.order);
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

  get pid(): number {
    return FIRST_PID + this.currentIdentity().number + (this.siblings?.index ?? 0) * PID_STEP;
  }

  /** The listeners that the subject put on `process`. */
  get events(): EventEmitter {
    return (this.emitter ??= new EventEmitter().setMaxListeners(0));
  }

  random(): number {
    const identity = this.currentIdentity();
    return (identity.stream ??= randomStream(this.host.seed, identity.number, this.streamName(identity)))();
  }

  submit(complete: () => void, slow = false): void {
    if (this.alive) this.loop.submit(complete, slow);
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
      if (!this.emitter?.emit('uncaughtException', error, origin)) this.end({ status: 'died', error });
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
    this.loop.wake?.();
    while (this.cleanups?.length) this.cleanups.pop()?.();
  }

  /** An operation draws the same numbers in whichever process it runs, but each process opens with its own. */
  private streamName({ step }: Identity): string | number {
    return typeof step === 'string' && this.siblings?.index ? `${step} ${this.siblings.index}` : step;
  }

  private currentIdentity(): Identity {
    return operationStorage.getStore() ?? this.identity;
  }
}

/** The process that the running code belongs to, alive or not. */
export function callingProcess(): VirtualProcess | undefined {
  const boot = bootStorage.getStore();
  return boot instanceof VirtualProcess ? boot : undefined;
}
