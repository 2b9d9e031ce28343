/**
 * One process of a group, in its own thread. It is an ordinary boot of the simulator that blocks before each call until
 * the scheduler gives it a turn. Its clock may run ahead, by a timer or a wait of any kind: it then sleeps until the
 * shared clock has caught up, before it does anything that another process or the caller could notice.
 */
import { deserialize } from 'node:v8';
import { CannotCheck } from '../../base/cannot-check.ts';
import { Caveats } from '../../base/caveats.ts';
import { present } from '../../base/invariant.ts';
import type { CallFailure } from '../../faults/disk/injector.ts';
import { CLOCK, LOG } from '../../faults/footprints.ts';
import { MOST_PROCESSES, type QuietCall } from '../../faults/group.ts';
import type { Batch, Boot, BootSettings, Machine, StepResult } from '../../faults/machine.ts';
import { isSystemFailure } from '../fs/errors.ts';
import { locate } from '../fs/locate.ts';
import { interception } from '../fs/system-request.ts';
import type { LockRequest } from '../kernel/locks.ts';
import { liveBoot } from '../process/context.ts';
import type { Siblings } from '../process/siblings.ts';
import type { VirtualProcess } from '../process/virtual-process.ts';
import { Arrivals, forSending } from './arrivals.ts';
import type { Link } from './link.ts';
import {
  DIE,
  plainResult,
  type Grant,
  type Note,
  type Parcel,
  type Pause,
  type Request,
  type Start,
} from './protocol.ts';
import type { RemoteBase } from './remote-base.ts';
import { Replica } from './replica.ts';
import { FEWEST_REPEATS } from './run-queue.ts';
import type { Sight } from './sights.ts';

/** Milliseconds by which a clock must be ahead to count as sleep. Reading it moves it a little. */
const LEAST_SLEEP = 0.5;

/** A process that never stops must still come to the scheduler's notice. */
const MOST_NOTES = 1000;

export class Member implements Siblings {
  readonly index: number;
  readonly count: number;
  readonly #start: Start;
  readonly #link: Link;
  readonly #disk: Replica;
  readonly #arrivals: Arrivals;
  readonly #boot: Boot;
  readonly #process: VirtualProcess;
  /** By inode, the path that last reached it. A call on a descriptor is told by that. */
  readonly #paths = new Map<number, string>();
  /** How often it has paused with each label, since it last changed the disk. */
  readonly #repeats = new Map<string, number>();
  #lease = 0;
  #isKilled = false;
  // The turn that is under way.
  #began = 0;
  #hasCalled = false;
  #hasToldTimes = false;
  #call: QuietCall | undefined;

  constructor(machine: Pick<Machine, 'boot'>, link: Link, base: RemoteBase, start: Start) {
    this.index = start.process;
    this.count = start.processes;
    this.#start = start;
    this.#link = link;
    this.#arrivals = new Arrivals(base.arrivals);
    const remote = start.functions.map((name) => [
      name,
      (...args: unknown[]): unknown => (this.#isKilled ? 0 : this.#ask({ type: 'setting', name, args })),
    ]);
    const settings = { ...start.values, ...Object.fromEntries(remote) } as BootSettings;
    const disk = new Replica(base, settings.number);
    disk.takeShareOfInodes(this.index, MOST_PROCESSES);
    disk.startsAfter = start.startsAfter;
    if (start.injects) disk.injector = (call) => this.#ask({ type: 'inject', call }) as CallFailure | undefined;
    this.#disk = disk;
    this.#boot = machine.boot({ ...settings, disk, caveats: new Caveats() });
    this.#process = liveBoot() as VirtualProcess;
    this.#process.siblings = this;
    const [grant, ...replies] = start.replies;
    link.expect(replies);
    if (start.tellsSights) this.#tellSights();
    this.#resume(grant as Grant);
  }

  /** Opens, applies and closes. Gives its last pause. */
  async live(): Promise<Pause> {
    const opened = await this.#boot.open();
    if (opened.status === 'returned') await this.#boot.apply(this.#batch());
    else this.#tell({ type: 'failed', step: 'open', result: this.#told(opened) });
    if (this.#process.alive) this.#pause({ step: 'close' });
    const closed = this.#process.alive ? await this.#boot.close() : undefined;
    if (closed && closed.status !== 'returned')
      this.#tell({ type: 'failed', step: 'close', result: this.#told(closed) });
    if (this.#disk.refusal) throw this.#disk.refusal;
    if (this.#hasCalled || this.#isAhead) this.#pause({ call: 'exit' });
    return this.lastPause();
  }

  lastPause(): Pause {
    this.#link.beforeSpeaking?.();
    return this.#pauseBefore(undefined);
  }

  stop(): void {
    this.#link.beforeSpeaking = undefined;
    this.#boot.stop();
    for (const caveat of this.#process.caveats) this.#link.note({ type: 'caveat', caveat });
  }

  /** Makes one request of a filesystem call, in a turn of its own. */
  perform<T>(syscall: string, path: string | undefined, perform: () => T): T {
    // No other process can tell when a descriptor is closed, but by its lock.
    if (syscall === 'close') return perform();
    const { site } = this.#disk;
    this.#awaitTurn(`${syscall} ${path}`);
    this.#disk.site = site;
    if (!this.#process.sites) return perform();
    let error: string | undefined;
    try {
      return perform();
    } catch (thrown) {
      if (isSystemFailure(thrown)) error = thrown.code;
      throw thrown;
    } finally {
      this.#noteCall(syscall, path, error);
    }
  }

  signal(process: number, kills: boolean): boolean {
    this.#awaitTurn(`kill ${process}`);
    const isAlive = this.#link.request({ type: 'signal', process, kills }) === true;
    const error = isAlive ? undefined : 'ESRCH';
    this.#call = { call: kills ? 'kill' : 'kill -0', path: `process ${process + 1}`, error, site: undefined };
    return isAlive;
  }

  lock(request: LockRequest, path: string, site: string | undefined): boolean {
    this.#awaitTurn(`flock ${path}`);
    const isGranted = this.#link.request({ type: 'lock', request }) === true;
    this.#call = { call: request.mode ? 'lock' : 'unlock', path, error: isGranted ? undefined : 'EAGAIN', site };
    return isGranted;
  }

  awaitChange(until: number): boolean {
    const { clock } = this.#process;
    if (!this.#disk.watchers?.size || until <= clock.elapsed) return false;
    this.#exchange({ ...this.#pauseBefore({ call: 'watch' }), due: clock.origin + until, watches: true });
    return true;
  }

  #tellSights(): void {
    this.#disk.onSight = (sight): void => this.#see(sight);
    this.#link.beforeSpeaking = (): void => {
      if (this.#disk.watchers?.size) this.#see({ question: 'anything' });
      else if (this.#hasClockMoved || this.#process.loop.timers.wereUsed) this.#see({ question: 'times' });
    };
  }

  #see(sight: Sight): void {
    if (sight.question === 'times') {
      if (this.#hasToldTimes) return;
      this.#hasToldTimes = true;
    } else if (sight.question === 'anything') {
      // The rest of this life will not be kept.
      this.#disk.onSight = undefined;
      this.#link.beforeSpeaking = undefined;
    }
    this.#link.note({ type: 'saw', ...sight });
  }

  #batch(): Batch {
    const parcels = [...this.#start.operations];
    return {
      concurrency: this.#start.concurrency,
      hasNext: () => parcels.length > 0,
      next: () => {
        const parcel = parcels.shift();
        if (!parcel || !this.#process.alive || !this.#pause({ step: 'apply' })) return undefined;
        return { index: parcel.index, operation: this.#unpacked(parcel) };
      },
      ended: (index, result) => this.#tell({ type: 'ended', index, result: this.#told(result) }),
    };
  }

  #unpacked({ index, bytes }: Parcel): unknown {
    if (bytes) return deserialize(bytes);
    const { operations } = present(Reflect.get(this.#boot, 'subject') as { operations: unknown }, 'it has opened');
    if (Array.isArray(operations)) return operations[index];
    throw new CannotCheck(
      'A generated operation holds a function or an instance of a class, which cannot be sent to another process.',
      'Generate plain data.',
    );
  }

  /** Whoever sends a signal ends the process if it then hangs. */
  #told(result: StepResult): StepResult {
    const isEnded = result.status === 'hung' && this.#process.isSignalled;
    return plainResult(isEnded ? { status: 'died', error: new Error('It did not exit after the signal.') } : result);
  }

  #tell(note: Note): void {
    if (this.#isAhead) this.#pause({ call: 'reply' });
    if (!this.#isKilled) this.#link.note(note);
  }

  /** A step's first call goes with its start: an operation that begins as late as it can is promised the least. */
  #awaitTurn(call: string): void {
    if (this.#hasCalled || this.#isAhead) this.#pause({ call });
    this.#hasCalled = true;
    if (this.#process.alive) return;
    interception.whenDead?.();
    throw new Error('The process has ended.');
  }

  get #hasClockMoved(): boolean {
    const { clock } = this.#process;
    return clock.elapsed > Math.max(this.#began, clock.operationBegan);
  }

  get #isAhead(): boolean {
    const { clock } = this.#process;
    return clock.elapsed - Math.max(this.#began, clock.operationBegan) >= LEAST_SLEEP;
  }

  /** Says whether the process goes on. Waking a thread costs more than a call does, so a lease saves most of the time. */
  #pause(next: NonNullable<Pause['next']>): boolean {
    const pause = this.#pauseBefore(next);
    if ('step' in next) this.#repeats.clear();
    const repeats = this.#repeats.get(pause.label) ?? 0;
    this.#repeats.set(pause.label, repeats + 1);
    const isPlain = pause.due === undefined && repeats < FEWEST_REPEATS && !('step' in next && next.step === 'apply');
    if (this.#lease === 0 || !isPlain || this.#link.backlog > MOST_NOTES) return this.#exchange(pause)?.goesOn ?? false;
    this.#lease--;
    this.#link.note(pause);
    this.#beginTurn();
    return true;
  }

  /** The scheduler may make choices to answer it, which the lease did not reckon with. */
  #ask(request: Request): unknown {
    if (this.#lease < Infinity) this.#lease = 0;
    return this.#link.request(request);
  }

  #pauseBefore(next: Pause['next']): Pause {
    const { clock } = this.#process;
    const { reads, watchers, offset, hasShownPid } = this.#disk;
    if (this.#hasClockMoved) reads.add(CLOCK);
    if (watchers?.size) reads.add(LOG);
    const due = this.#isAhead ? clock.wall : undefined;
    const now = due === undefined ? clock.wall : clock.origin + Math.max(this.#began, clock.operationBegan);
    const keys = [...reads];
    const label = `${keys.join()} ${offset} ${next && 'call' in next ? next.call : ''}`;
    return { type: 'pause', next, now, due, watches: false, reads: keys, label, call: this.#call, hasShownPid };
  }

  #exchange(pause: Pause): Grant | undefined {
    if (this.#isKilled) return undefined;
    const grant = this.#link.request(pause) as Grant | typeof DIE;
    if (grant !== DIE) return this.#resume(grant);
    this.#isKilled = true;
    this.#lease = 0;
    this.#process.end({ status: 'died', error: new Error('The process was killed.') });
    return undefined;
  }

  #resume(grant: Grant): Grant {
    const disk = this.#disk;
    const { clock } = this.#process;
    clock.advanceTo(grant.now - clock.origin);
    disk.afterEffect = undefined;
    for (const effect of grant.effects) disk.adopt(this.#arrivals.effect(effect));
    disk.afterEffect = (effect) => {
      this.#repeats.clear();
      if (effect.type === 'name') this.#arrivals.inode(effect.inode);
      this.#link.note({ type: 'effect', effect: forSending(effect) });
    };
    this.#lease = grant.lease;
    this.#beginTurn();
    return grant;
  }

  #beginTurn(): void {
    const disk = this.#disk;
    disk.reads.clear();
    disk.latest = undefined;
    disk.offset = 0;
    this.#began = this.#process.clock.elapsed;
    this.#hasCalled = false;
    this.#hasToldTimes = false;
    this.#call = undefined;
    if (disk.openFlushes > 0) disk.onSight?.({ question: 'arrivals' });
  }

  #noteCall(call: string, given: string | undefined, error: string | undefined): void {
    const { latest, site } = this.#disk;
    const path = given === undefined ? latest && this.#paths.get(latest.id) : (locate(given)?.text ?? given);
    // Resolving a path looks at the folder above `dir`, which no process can change.
    if (path === undefined || path === '..') return;
    if (!error && latest) this.#paths.set(latest.id, path);
    this.#call = { call, path, error, site };
  }
}
