/**
 * A trace is one order of events, and another run may have another. This works out which of that order was forced.
 *
 * Each thread knows how many effects it has surely come after. It learns of more when it starts, when it waits for a
 * child, and when it reads what another has written to a pipe or a socket (a Lamport clock). A thread that makes an
 * effect without knowing of all before it was in a race. Locks and shared memory are not traced, so threads that take
 * turns by those count as racing.
 */
import { RECEIVES, SENDS } from './channel-calls.ts';
import { READS } from './data-calls.ts';
import { NAME_CALLS, OLDER_FORMS } from './name-calls.ts';
import type { Entered, Syscall } from './parser.ts';
import { CLONES, type Stream, type TracedTask } from './tasks.ts';

export const WAITS: readonly string[] = ['wait4', 'waitid'];

const READING = new Set([...READS, ...RECEIVES]);
const WRITING = new Set(['write', 'writev', 'sendfile', ...SENDS]);

/** The latest write to a stream. */
interface Message {
  readonly writer: TracedTask;
  /** How many effects the writer knew of, and how many there were. */
  known: number;
  at: number;
}

/** The end of a step, in numbers of effects. */
export interface StepEnd {
  readonly end: number;
  /** When the reply left that the step had waited for: `end`, unless its writer went on to change the disk. */
  readonly replied: number;
  /** How many effects the runner has surely come after. */
  readonly known: number;
  /** Which threads of the runner's own process made effects in the step. */
  readonly byMain: boolean;
  readonly byHelpers: boolean;
}

export class Ordering {
  /** Whether two effects could have come in the other order. */
  hasRace = false;
  /** Who made each effect. */
  readonly #makers: TracedTask[] = [];
  /** By thread. The runner's threads share a clock, since only the runner can tell whether it awaited them. */
  readonly #known = new Map<number, number>();
  readonly #messages = new Map<Stream, Message>();
  /** By process and the pid that it was given: the pid in the trace. The two differ in a PID namespace. */
  readonly #children = new Map<string, number>();
  /** What the runner read last, unless it has done something else since. */
  #reply: Message | undefined;
  /** The runner has waited for something to end, which took this many effects. */
  #awaited = 0;
  #stepStart = 0;

  /** A reader may return before the write does. */
  entered(task: TracedTask, { name, args }: Entered): void {
    if (WRITING.has(name)) this.#wrote(task, args);
  }

  /** `effects` is how many there are after the call. */
  finished(task: TracedTask, call: Syscall, effects: number): void {
    const { name, args, result } = call;
    const hasMade = effects > this.#makers.length;
    if (hasMade) this.#made(task, effects);
    if (WRITING.has(name)) {
      if (!call.resumed && result > 0) this.#wrote(task, args);
      else if (hasMade) this.#cameBeforeWrite(task, args);
    } else if (READING.has(name)) this.#read(task, call);
    else if (WAITS.includes(name)) this.#waited(task, call);
    else if (CLONES.includes(name) && result > 0) this.#cloned(task, call);
    // It may be polling the disk, so what it read before was not all that it waited for.
    else if (task.role === 'main' && (name in NAME_CALLS || name in OLDER_FORMS)) this.#reply = undefined;
  }

  /** `effects` includes those that were found at the end, which no call is known to have made. */
  endStep(runner: TracedTask, effects: number): StepEnd {
    if (this.#reply) this.#learn(runner, this.#reply.known);
    const knewAll = this.#knownBy(runner) === this.#makers.length;
    while (this.#makers.length < effects) this.#makers.push(runner);
    if (knewAll) this.#learn(runner, effects);

    const end = this.#makers.length;
    const roles = new Set(this.#makers.slice(this.#stepStart).map(({ role }) => role));
    const replied = this.#reply ? this.#earliestAfter(this.#reply) : end;
    this.#stepStart = end;
    this.#reply = undefined;
    return { end, replied, known: this.#knownBy(runner), byMain: roles.has('main'), byHelpers: roles.has('helper') };
  }

  /** The runner may have waited for others in ways that are not traced, so only the replier's effects come after. */
  #earliestAfter({ writer, at }: Message): number {
    const isReplier = (maker: TracedTask): boolean =>
      writer.role === 'foreign' ? maker.process === writer.process : maker.id === writer.id;
    return Math.max(at, this.#awaited, this.#makers.findLastIndex((maker) => !isReplier(maker)) + 1);
  }

  #made(task: TracedTask, effects: number): void {
    if (this.#knownBy(task) < this.#makers.length) this.hasRace = true;
    while (this.#makers.length < effects) this.#makers.push(task);
    this.#learn(task, effects);
    if (task.role === 'main') this.#reply = undefined;
  }

  #wrote(writer: TracedTask, args: readonly string[]): void {
    const stream = writer.descriptors.get(Number(args[0]))?.file.channel?.writes;
    if (stream) this.#messages.set(stream, { writer, known: this.#knownBy(writer), at: this.#makers.length });
  }

  /** Stores are found when a write has ended, but they were made before it began. */
  #cameBeforeWrite(writer: TracedTask, args: readonly string[]): void {
    const stream = writer.descriptors.get(Number(args[0]))?.file.channel?.writes;
    const message = stream && this.#messages.get(stream);
    if (message?.writer !== writer) return;
    message.known = this.#knownBy(writer);
    message.at = this.#makers.length;
  }

  #read(task: TracedTask, { args, result }: Syscall): void {
    if (!(result >= 0)) return;
    const stream = task.descriptors.get(Number(args[0]))?.file.channel?.reads;
    const message = stream && this.#messages.get(stream);
    if (message) this.#learn(task, message.known);
    if (task.role !== 'main') return;
    this.#reply = result > 0 ? message : undefined;
    if (stream && result === 0) this.#awaited = this.#makers.length;
  }

  #waited(task: TracedTask, { name, args, result }: Syscall): void {
    const pid = name === 'wait4' ? result : Number(/si_pid=(\d+)/.exec(args[2] ?? '')?.[1]);
    const child = this.#children.get(`${task.process} ${pid}`);
    if (child === undefined) return;
    this.#learn(task, this.#known.get(child) ?? 0);
    if (task.role === 'main') this.#awaited = this.#makers.length;
  }

  #cloned(task: TracedTask, { result, tracedPid = result }: Syscall): void {
    this.#children.set(`${task.process} ${result}`, tracedPid);
    if (!this.#known.has(tracedPid)) this.#known.set(tracedPid, this.#knownBy(task));
  }

  /** A thread that has no clock yet runs while its parent is still in the call that made it. */
  #knownBy(task: TracedTask): number {
    return this.#known.get(clockOf(task)) ?? (task.parent ? this.#knownBy(task.parent) : 0);
  }

  #learn(task: TracedTask, effects: number): void {
    this.#known.set(clockOf(task), Math.max(this.#knownBy(task), effects));
  }
}

function clockOf({ role, id, process }: TracedTask): number {
  return role === 'foreign' ? id : process;
}
