/**
 * Runs one group of processes from start to end. It owns the disk and the clock, and gives out one turn at a time to
 * threads that block in between. So a run depends on nothing but the chooser's answers.
 */
import { isDeepStrictEqual } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Caveats } from '../../base/caveats.ts';
import { invariant, present } from '../../base/invariant.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import { ask } from '../../faults/disk/questions.ts';
import type { Inode } from '../../faults/disk/view.ts';
import { CLOCK, keysChanged, lifeKey, lockKey, REPLIES, STALLS, WAITING } from '../../faults/footprints.ts';
import { processFor, type LifeStep, type Move, type Turn } from '../../faults/group.ts';
import type { BootSettings, Group, StepResult } from '../../faults/machine.ts';
import { FileLocks, type LockRequest } from '../kernel/locks.ts';
import { Arrivals, forSending, inodeForSending } from './arrivals.ts';
import { DIE, revived, type Grant, type Note, type Parcel, type Pause, type Request, type Start } from './protocol.ts';
import { CLOSING, Runner, RunQueue } from './run-queue.ts';
import type { Thread } from './thread.ts';

const MOST_TURNS = 200_000;
const SECONDS_TO_UNWIND = 1;
const TRACELESS: ReadonlySet<string> = new Set([CLOCK, STALLS, WAITING]);

const SKIPPED_POLLS =
  'A process polled for a change. After its first tries, the others were not run between one try and the next.';

const FOREIGN_HANDLES =
  'On this system a file that is open cannot be replaced. Only the files that a process itself has open were taken so.';

/** What outlasts one group. */
export interface GroupHost {
  readonly caveats: Caveats;
  /** The inodes of the disk that every group starts from. */
  readonly arrivals: Arrivals;
  /** For how many seconds a process may keep its event loop waiting. */
  readonly spinLimit: number;
  hasSpun: boolean;
  /** The standstills that were seen not to end. */
  readonly endlessWaits: Set<string>;
}

/** A process, as the scheduler knows it. */
class Seat extends Runner {
  readonly thread: Thread;
  /** The operations that it has not begun. */
  readonly operations: Parcel[];
  step: LifeStep = 'open';
  state: 'unborn' | 'running' | 'ended' = 'unborn';
  /** How many of the log's effects its copy has, and those that a fix added to its own turns. */
  known = 0;
  missed: Effect[] = [];
  /** What it has said and the scheduler has not yet heard, the last first. */
  backlog: (Note | Request)[] = [];
  /** Whether it waits for anything other than a turn. */
  isBusy = false;
  watches = false;
  pausedAt = 0;
  mayBeKilled = false;
  hadCompany = false;

  constructor(process: number, thread: Thread, operations: Parcel[]) {
    super(process);
    this.thread = thread;
    this.operations = operations;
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
  readonly #arrivals: Arrivals;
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
    this.#arrivals = new Arrivals(host.arrivals);
    const parcels = group.operations.map(({ index, operation }) => ({ index, bytes: packed(operation) }));
    this.#seats = threads.slice(0, group.processes).map((thread, process) => {
      const own = parcels.filter(({ index }) => processFor(index, group.processes) === process);
      return new Seat(process, thread, own);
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
    } finally {
      for (const seat of this.#seats) this.#end(seat);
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
    invariant(pick === 0 || !this.#seats.some(({ backlog }) => backlog.length > 0), 'a lease covers only plain turns');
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
    const pause = this.#converse(seat, () => this.#grant(seat, goesOn));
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

  #grant(seat: Seat, goesOn: boolean): Grant | Start {
    const { log, afterEffect } = this.#disk;
    const effects = [...seat.missed.splice(0), ...log.effects.slice(seat.known)].map(forSending);
    // The flushes that a fix adds must reach the process at the same moment in every run, and a spin loses what is unsent.
    const lease = afterEffect || this.#host.hasSpun ? 0 : this.#group.plainChoicesAhead();
    const grant = { now: this.#queue.now, effects, goesOn, lease };
    return seat.state === 'unborn' ? this.#start(seat, grant) : grant;
  }

  #start(seat: Seat, grant: Grant): Start {
    const { disk, caveats: _, ...settings } = this.#settings;
    const entries = Object.entries(settings);
    const others = this.#seats.filter(({ state }) => state === 'running');
    for (const other of others) other.hadCompany = true;
    seat.hadCompany = others.length > 0 || this.#hasCasualty;
    seat.state = 'running';
    this.#writes.push(lifeKey(seat.process));
    const hasSameBase = seat.thread.base === disk.base;
    seat.thread.base = disk.base;
    return {
      grant,
      process: seat.process,
      processes: this.#group.processes,
      concurrency: this.#group.concurrency,
      operations: seat.operations,
      values: Object.fromEntries(entries.filter(([, value]) => typeof value !== 'function')),
      functions: entries.filter(([, value]) => typeof value === 'function').map(([name]) => name),
      startsAfter: disk.startsAfter,
      injects: disk.injector !== undefined,
      hasSameBase,
    };
  }

  /** Answers a process until its turn is over. Nothing if it spins. */
  #converse(seat: Seat, grant: () => Grant | Start): Pause | undefined {
    let reply: unknown = seat.backlog.length === 0 ? grant() : undefined;
    seat.isBusy = true;
    for (;;) {
      if (seat.backlog.length === 0) {
        const message = seat.thread.exchange(reply, this.#host.spinLimit);
        if (!message || message.request.type === 'stuck') return this.#abandon(seat);
        seat.backlog = [...message.notes, message.request].reverse();
      }
      const said = present(seat.backlog.pop(), 'a message holds a request');
      if (said.type === 'pause') {
        seat.isBusy = false;
        return said;
      }
      if (seat.backlog.length > 0) this.#take(seat, said as Note);
      else reply = this.#answer(seat, said as Request);
    }
  }

  #abandon(seat: Seat): undefined {
    this.#host.hasSpun = true;
    void seat.thread.end();
    this.#leave(seat);
    return undefined;
  }

  #answer(seat: Seat, request: Request): unknown {
    switch (request.type) {
      case 'ask': {
        const { question, inode, detail, length } = request;
        const answer = ask(this.#disk.base, question, this.#arrivals.inode(inode), detail, length);
        return question === 'lookup' && answer ? inodeForSending(this.#host.arrivals.inode(answer as Inode)) : answer;
      }
      case 'unseen':
        return this.#arrivals.inode(request.directory).isUnseen?.(request.name);
      case 'inject':
        return this.#disk.injector?.(request.call);
      case 'setting':
        return (Reflect.get(this.#settings, request.name) as (...args: unknown[]) => unknown)(...request.args);
      case 'lock':
        return this.#lock(seat, request.request);
      case 'signal':
        return this.#signal(this.#seatOf(request.process), request.kills);
      default:
        throw request.type === 'error' ? revived(request.error) : new Error(`A process said ${request.type}.`);
    }
  }

  #take(seat: Seat, note: Note): void {
    switch (note.type) {
      case 'effect': {
        const { effects } = this.#disk.log;
        const after = effects.length + 1;
        this.#disk.adopt(this.#arrivals.effect(note.effect));
        seat.missed.push(...effects.slice(after));
        return;
      }
      case 'ended':
        this.#writes.push(REPLIES);
        this.#noteEnding(note.result);
        if (note.result.status !== 'hung') return this.#group.ended(note.index, note.result);
        for (const standstill of this.#standstills) this.#host.endlessWaits.add(standstill);
        return this.#group.failed('apply', note.result, !seat.hadCompany);
      case 'failed':
        this.#noteEnding(note.result);
        return this.#group.failed(note.step, note.result, !seat.hadCompany);
      case 'caveat':
        return this.#caveats.addAll([note.caveat]);
      case 'print':
        return void process[note.stream].write(note.text);
    }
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
    const keys = [...this.#writes, ...made.flatMap((effect) => Object.values(keysChanged(effect)).flat())];
    const changes = keys.filter((key) => key !== REPLIES);
    for (const seat of this.#living) if (seat !== writer) seat.noteChange(changes);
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

  /** Lets a running process unwind, so that its thread can serve the next group. If it will not, the thread goes. */
  #end(seat: Seat): void {
    if (seat.state !== 'running') return;
    seat.state = 'ended';
    if (seat.isBusy || seat.backlog.length > 0) return void seat.thread.end();
    const message = seat.thread.exchange(DIE, SECONDS_TO_UNWIND);
    for (const note of message?.notes ?? []) if (note.type === 'caveat') this.#take(seat, note);
    if (message?.request.type !== 'pause' || message.request.next) void seat.thread.end();
  }

  get #living(): Seat[] {
    return this.#seats.filter(({ state }) => state !== 'ended');
  }

  #seatOf(process: number): Seat {
    return present(this.#seats[process], 'a process is one of the group');
  }
}

function packed(operation: unknown): Uint8Array | undefined {
  try {
    const bytes = serialize(operation);
    return isDeepStrictEqual(deserialize(bytes), operation) ? bytes : undefined;
  } catch {
    return undefined;
  }
}

function tooManyTurns(): CannotCheck {
  return new CannotCheck(
    `The processes made more than ${MOST_TURNS} calls in one run, which is past the limit.`,
    'Use fewer or smaller operations: races show in short histories.',
  );
}
