/**
 * Runs one group of processes from start to end. It owns the disk and the clock, and gives out one turn at a time to
 * threads that block in between. So a run depends on nothing but the chooser's answers.
 */
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Caveats } from '../../base/caveats.ts';
import { invariant, present } from '../../base/invariant.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import { CLOCK, keysChanged, lifeKey, lockKey, REPLIES, STALLS, WAITING } from '../../faults/footprints.ts';
import type { LifeStep, Move, Turn } from '../../faults/group.ts';
import type { BootSettings, Group, StepResult } from '../../faults/machine.ts';
import { FileLocks, type LockRequest } from '../kernel/locks.ts';
import type { Births } from './births.ts';
import { Life, type Heard, type LifeHost } from './life.ts';
import { revived, type Birth, type Parcel, type Pause } from './protocol.ts';
import { CLOSING, Runner, RunQueue } from './run-queue.ts';
import type { Thread } from './thread.ts';

const MOST_TURNS = 200_000;
const TRACELESS: ReadonlySet<string> = new Set([CLOCK, STALLS, WAITING]);

const SKIPPED_POLLS =
  'A process polled for a change. After its first tries, the others were not run between one try and the next.';

const FOREIGN_HANDLES =
  'On this system a file that is open cannot be replaced. Only the files that a process itself has open were taken so.';

/** What outlasts one group. */
export interface GroupHost extends LifeHost {
  readonly caveats: Caveats;
  readonly births: Births;
  hasSpun: boolean;
  /** The standstills that were seen not to end. */
  readonly endlessWaits: Set<string>;
}

/** A process, as the scheduler knows it. */
class Seat extends Runner {
  readonly life: Life;
  /** The operations that it has not begun. */
  readonly operations: Parcel[];
  step: LifeStep = 'open';
  state: 'unborn' | 'running' | 'ended' = 'unborn';
  /** How many of the log's effects its copy has, and those that a fix added to its own turns. */
  known = 0;
  missed: Effect[] = [];
  watches = false;
  pausedAt = 0;
  mayBeKilled = false;
  hadCompany = false;

  constructor({ process, operations }: Birth, life: Life) {
    super(process);
    this.life = life;
    this.operations = [...operations];
  }
}

export class GroupScheduler {
  readonly #host: GroupHost;
  readonly #settings: BootSettings;
  readonly #disk: Disk;
  readonly #caveats: Caveats;
  readonly #group: Group;
  readonly #seats: Seat[];
  readonly #queue = new RunQueue();
  /** Whom the chooser may kill before the next turn. At any other moment no process could tell the difference. */
  #victims: Seat[] = [];
  readonly #locks = new FileLocks();
  // The footprint of the turn that is under way, apart from the disk.
  #reads: string[] = [];
  #writes: string[] = [];
  #hasCasualty = false;
  /** Those since the last time that some process got on. */
  readonly #standstills = new Set<string>();

  constructor(host: GroupHost, threads: readonly Thread[], settings: BootSettings, group: Group) {
    this.#host = host;
    this.#settings = settings;
    this.#disk = settings.disk;
    this.#caveats = settings.caveats ?? host.caveats;
    this.#group = group;
    const { disk } = settings;
    // The flushes that a fix adds must reach a process at the same moment in every run, and a spin loses what is unsent.
    const lease = (): number => (disk.afterEffect || host.hasSpun ? 0 : group.plainChoicesAhead());
    const around = { host, disk, lease };
    this.#seats = host.births.of(settings, group).map(({ birth, key }) => {
      const thread = present(threads[birth.process], 'each process has a thread');
      // Until its next turn, a process's copy of the disk lacks those flushes.
      const root = disk.afterEffect ? undefined : host.cache.root(disk.base, key);
      return new Seat(birth, new Life(thread, birth, root, around));
    });
    for (const seat of this.#seats) this.#queue.runners.add(seat);
    this.#disk.clock = (): number => this.#queue.now;
  }

  run(): void {
    try {
      for (let turns = 0; this.#queue.runners.size > 0; turns++) {
        if (turns === MOST_TURNS) throw tooManyTurns();
        this.#takeTurn();
      }
      if (this.#settings.system?.rules['busy-files']) this.#caveats.add('foreign-handles', FOREIGN_HANDLES);
      if (this.#queue.hasSkippedPolls) this.#caveats.add('polling', SKIPPED_POLLS);
      for (const seat of this.#seats) this.#end(seat);
    } finally {
      // After an error no thread may stay in the middle of a life.
      for (const { state, life } of this.#seats) if (state === 'running') life.abandon();
    }
  }

  #takeTurn(): void {
    const runnable = this.#queue.candidates();
    if (runnable.length === 0) return this.#hang(present(this.#living[0], 'a process is left'));
    const victims = this.#queue.runners.size > 1 ? this.#victims : [];
    const options: Move[] = [
      ...runnable.map(({ process }) => ({ process, kills: false })),
      ...victims.map(({ process }) => ({ process, kills: true })),
    ];
    const pick = options.length > 1 ? this.#group.choose(options.length) : 0;
    const move = present(options[pick], 'the chooser picks an option');
    const seat = this.#seatOf(move.process);
    this.#victims = [];
    this.#reads = [];
    this.#writes = [];
    invariant(pick === 0 || !this.#seats.some(({ life }) => life.isAhead), 'a lease covers only plain turns');
    if (!move.kills) return this.#give(seat, pick === 0, options);
    this.#kill(seat);
    this.#tellOthers(seat, []);
    const nothing = { reads: [], begins: undefined, slept: 0, call: undefined, polls: false };
    this.#group.took({ ...move, ...nothing, options, writes: this.#writes });
  }

  #give(seat: Seat, isPlain: boolean, options: Turn['options']): void {
    const queue = this.#queue;
    const { effects } = this.#disk.log;
    const reads = this.#reads;
    const slept = seat.due > seat.pausedAt ? seat.due - seat.pausedAt : 0;
    if (slept > 0) reads.push(CLOCK);
    if (seat.due > queue.now) this.#writes.push(CLOCK, STALLS);
    const polls = seat.isPolling;
    queue.run(seat, isPlain);
    const begins = seat.isInStep ? undefined : seat.step;
    if (begins) seat.beginStep(queue.now);
    if (begins === 'apply') reads.push(REPLIES, STALLS);

    const before = effects.length;
    const goesOn = begins !== 'apply' || this.#group.begins(present(seat.operations.shift(), 'it has one left').index);
    if (seat.state === 'unborn') this.#start(seat);
    const pause = this.#converse(seat, goesOn);
    seat.known = effects.length;
    if (pause?.hasShownPid) this.#disk.hasShownPid = true;
    const made = effects.slice(before);
    if (made.length > 0) this.#wakeWatchers();
    reads.push(...(pause?.reads ?? []));
    if (pause?.next) this.#park(seat, pause, made);
    else if (pause) this.#leave(seat);
    this.#tellOthers(seat, made);

    const { process } = seat;
    const call = pause?.call;
    this.#group.took({ process, kills: false, options, reads, writes: this.#writes, begins, slept, polls, call });
    if (!pause) this.#group.failed(seat.step, { status: 'hung', spin: { site: undefined } }, !seat.hadCompany);
    else if (this.#isHung(seat)) this.#hang(seat);
  }

  /** A wait is followed for long only once. When it comes about again, it is known not to end. */
  #isHung(seat: Seat): boolean {
    const standstill = seat.state === 'running' ? this.#queue.standstill : undefined;
    if (standstill === undefined) this.#standstills.clear();
    else if (this.#host.endlessWaits.has(standstill)) return true;
    else this.#standstills.add(standstill);
    return seat.state === 'running' && seat.isInStep && seat.hangs(this.#queue.now);
  }

  #start(seat: Seat): void {
    const others = this.#seats.filter(({ state }) => state === 'running');
    for (const other of others) other.hadCompany = true;
    seat.hadCompany = others.length > 0 || this.#hasCasualty;
    seat.state = 'running';
    this.#writes.push(lifeKey(seat.process));
  }

  /** Answers a process until its turn is over. Nothing if it spins. */
  #converse(seat: Seat, goesOn: boolean): Pause | undefined {
    const effects = [...seat.missed.splice(0), ...this.#disk.log.effects.slice(seat.known)];
    let said = seat.life.resume({ now: this.#queue.now, effects, goesOn });
    while (said && said.type !== 'pause') said = seat.life.next(this.#respond(seat, said));
    if (!said) this.#abandon(seat);
    return said;
  }

  #abandon(seat: Seat): void {
    this.#host.hasSpun = true;
    seat.life.abandon();
    this.#leave(seat);
  }

  #respond(seat: Seat, said: Exclude<Heard, Pause>): unknown {
    switch (said.type) {
      case 'inject':
        return this.#disk.injector?.(said.call);
      case 'setting':
        return (Reflect.get(this.#settings, said.name) as (...args: unknown[]) => unknown)(...said.args);
      case 'lock':
        return this.#lock(seat, said.request);
      case 'signal':
        return this.#signal(this.#seatOf(said.process), said.kills);
      case 'effect':
        return this.#adopt(seat, said.effect);
      case 'ended':
        return this.#endOperation(seat, said.index, said.result);
      case 'failed':
        this.#noteEnding(said.result);
        return this.#group.failed(said.step, said.result, !seat.hadCompany);
      case 'caveat':
        return this.#caveats.addAll([said.caveat]);
      case 'print':
        return process[said.stream].write(said.text);
      case 'error':
        throw revived(said.error);
    }
  }

  #adopt(seat: Seat, effect: Effect): void {
    const { effects } = this.#disk.log;
    const after = effects.length + 1;
    this.#disk.adopt(effect);
    seat.missed.push(...effects.slice(after));
  }

  #endOperation(seat: Seat, index: number, result: StepResult): void {
    this.#writes.push(REPLIES);
    this.#noteEnding(result);
    if (result.status !== 'hung') return this.#group.ended(index, result);
    for (const standstill of this.#standstills) this.#host.endlessWaits.add(standstill);
    this.#group.failed('apply', result, !seat.hadCompany);
  }

  /** What a process that failed leaves behind, such as a lock, may rightly keep a later one out. */
  #noteEnding({ status }: StepResult): void {
    this.#hasCasualty ||= status !== 'returned';
  }

  #park(seat: Seat, pause: Pause, made: readonly Effect[]): void {
    const queue = this.#queue;
    const next = present(pause.next, 'a process that has ended does not wait');
    queue.advanceTo(pause.now);
    seat.pausedAt = queue.now;
    seat.watches = pause.watches;
    seat.isInStep = 'call' in next;
    if ('step' in next) {
      seat.step = next.step;
      seat.rank = next.step === 'apply' ? (seat.operations[0]?.index ?? 0) : CLOSING;
    }
    if ('step' in next || made.length > 0) seat.getOn();
    seat.pause(pause.label, this.#reads, queue.now, pause.due);
    if (seat.due > queue.now) this.#writes.push(WAITING);
    // A turn that left no trace brings no new moment to die at.
    if (made.length === 0 && this.#writes.every((key) => TRACELESS.has(key) || key === lifeKey(seat.process))) return;
    seat.mayBeKilled = this.#group.mayKill(made);
    if (seat.mayBeKilled) this.#victims.push(seat);
  }

  #signal(target: Seat, kills: boolean): boolean {
    this.#noticeLife(target);
    if (target.state !== 'running') return false;
    if (kills) this.#kill(target);
    return true;
  }

  #lock(seat: Seat, request: LockRequest): boolean {
    const holders = this.#locks.request(seat.process, request);
    this.#reads.push(lockKey(request.inode));
    for (const holder of holders) if (holder !== seat.process) this.#noticeLife(this.#seatOf(holder));
    if (holders.length > 0) return false;
    this.#writes.push(lockKey(request.inode));
    return true;
  }

  /** The running process has learned whether another lives. If it does, it may be killed just after that. */
  #noticeLife(other: Seat): void {
    this.#reads.push(lifeKey(other.process));
    const isNews = other.state === 'running' && !this.#queue.current.isPolling && !this.#victims.includes(other);
    if (isNews && other.mayBeKilled && this.#group.mayKill()) this.#victims.push(other);
  }

  #wakeWatchers(): void {
    for (const seat of this.#living) if (seat.watches) seat.due = Math.min(seat.due, this.#queue.now);
  }

  #tellOthers(writer: Seat, made: readonly Effect[]): void {
    const changes = this.#writes.filter((key) => key !== REPLIES);
    for (const effect of made) {
      const { ordered, merged } = keysChanged(effect);
      changes.push(...ordered, ...merged);
    }
    for (const seat of this.#seats) if (seat !== writer) seat.noteChange(changes);
  }

  /** There is no need to go on with the others. */
  #hang(seat: Seat): void {
    for (const standstill of this.#standstills) this.#host.endlessWaits.add(standstill);
    this.#group.failed(seat.step, { status: 'hung' }, !seat.hadCompany);
    this.#queue.runners.clear();
  }

  #kill(seat: Seat): void {
    this.#hasCasualty = true;
    this.#end(seat);
    this.#leave(seat);
  }

  #leave(seat: Seat): void {
    seat.state = 'ended';
    this.#queue.runners.delete(seat);
    this.#victims = this.#victims.filter((victim) => victim !== seat);
    this.#writes.push(lifeKey(seat.process), ...this.#locks.releaseAll(seat.process).map(lockKey));
  }

  #end(seat: Seat): void {
    if (seat.state !== 'running') return;
    seat.state = 'ended';
    this.#caveats.addAll(seat.life.end());
  }

  get #living(): Seat[] {
    return this.#seats.filter(({ state }) => state !== 'ended');
  }

  #seatOf(process: number): Seat {
    return present(this.#seats[process], 'a process is one of the group');
  }
}

function tooManyTurns(): CannotCheck {
  return new CannotCheck(
    `The processes made more than ${MOST_TURNS} calls in one run, which is past the limit.`,
    'Use fewer or smaller operations: races show in short histories.',
  );
}
