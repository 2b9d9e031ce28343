/**
 * strace shows what a program asked of the kernel. The interpreter keeps what the kernel keeps (descriptors, offsets,
 * working directories, mappings) and so can repeat each call on a disk: a read becomes a question, and a write an effect.
 * What each call means is in the tables of the `*-calls.ts` files.
 */
import { CannotCheck } from '../../base/cannot-check.ts';
import { Caveats } from '../../base/caveats.ts';
import { Disk } from '../../faults/disk/disk.ts';
import type { Inode } from '../../faults/disk/view.ts';
import { CallContext, type CallObserver, type Enclosure, type CallSurroundings } from './call-context.ts';
import { CHANNEL_CALLS, RECEIVES } from './channel-calls.ts';
import { clone, DATA_CALLS, flush, FLUSHES } from './data-calls.ts';
import { MEMORY_CALLS, PROTECTS } from './memory-calls.ts';
import { NAME_CALLS, OLDER_FORMS } from './name-calls.ts';
import { WAITS } from './ordering.ts';
import type { Entered, StraceEvent, Syscall } from './parser.ts';
import type { Paths } from './paths.ts';
import { Staging } from './staging.ts';
import { clonedTask, CLONES, firstTask, TASK_CALLS, type TracedTask } from './tasks.ts';
import { UNKNOWN_CALLS, unknownCall } from './unknown-calls.ts';
import { refuseChangeOutside } from './outside-changes.ts';

/** They tell only when something happened, which matters in a boot that will be cut. */
export const TIMING_CALLS: readonly string[] = [
  ...Object.keys(CHANNEL_CALLS),
  ...RECEIVES,
  ...WAITS,
  ...PROTECTS,
  'sendto',
];

/** The calls that mean something here. strace does not even stop at the others. */
export const TRACED_CALLS: readonly string[] = [
  ...new Set([
    'close',
    ...CLONES,
    ...[TASK_CALLS, OLDER_FORMS, NAME_CALLS, DATA_CALLS, MEMORY_CALLS].flatMap((calls) => Object.keys(calls)),
    ...TIMING_CALLS,
    ...UNKNOWN_CALLS,
  ]),
];

/** A clone that has not returned yet, and whether its child has shown itself. */
interface Cloning {
  readonly parent: TracedTask;
  readonly args: readonly string[];
  hasChild: boolean;
}

export class Interpreter implements CallSurroundings {
  readonly paths: Paths;
  readonly caveats: Caveats;
  readonly tasks: Map<number, TracedTask> = new Map();
  disk: Disk = Disk.empty();
  observer: CallObserver | undefined;
  staging: Staging = new Staging();
  enclosure: Enclosure | undefined;
  isReading = false;
  readsBootId = false;
  /** The first process, once the trace has begun. */
  root: number | undefined;
  /** The events of new threads that any of several clones may have made. They wait until one returns. */
  readonly #early = new Map<number, StraceEvent[]>();
  readonly #cloning = new Map<number, Cloning>();
  /** By thread: flushes that are under way. `logged` is set once a change has overtaken one. */
  readonly #flushing = new Map<number, { readonly flush: CallContext; logged: boolean }>();
  #hasUntranslatedChild = false;

  constructor(paths: Paths, caveats: Caveats = new Caveats()) {
    this.caveats = caveats;
    this.paths = paths;
  }

  /** What follows goes to this disk. */
  recordOn(disk: Disk, observer?: CallObserver): void {
    this.disk = disk;
    this.observer = observer;
    this.staging = new Staging();
    this.paths.moved.clear();
    this.#flushing.clear();
  }

  accept(event: StraceEvent): void {
    if (event.type === 'stopped') return;
    const { pid } = event;
    const task = this.tasks.get(pid) ?? this.#newcomer(pid);
    if (!task) {
      const waiting = this.#early.get(pid) ?? [];
      waiting.push(event);
      this.#early.set(pid, waiting);
    } else if (event.type === 'exit') {
      this.tasks.delete(pid);
      this.#flushing.delete(pid);
      this.#cloning.delete(pid);
    } else if (event.name === 'close') {
      // The number is free at once: another thread can be given it before close returns.
      if (event.type === 'entered' || !event.resumed) task.descriptors.delete(Number(event.args[0]));
    } else if (event.type === 'entered') this.#enter(task, event);
    else if (this.observer) this.observer.around(task, event, (call) => this.#finish(task, call));
    else this.#finish(task, event);
  }

  /** A flush need not cover a change made while it runs, so it is logged as if it had ended just before. */
  changing(inode: Inode): void {
    for (const pending of this.#flushing.values()) {
      const { flush: it, logged } = pending;
      if (logged || (it.call.name.startsWith('f') && it.descriptor(0)?.place.inode?.id !== inode.id)) continue;
      pending.logged = true;
      this.observer?.flushOvertaken();
      flush(it);
    }
  }

  /** Throws if a process is at work whose parent is not known, and so neither are its descriptors. */
  requireAllFollowed(): void {
    if (!this.#hasUntranslatedChild || this.#early.size === 0 || this.#cloning.size > 0) return;
    throw new CannotCheck(
      'The subject starts processes in a PID namespace, and strace did not tell which process made which.',
      'Use strace 5.9 or later, or run the program without a namespace of its own.',
    );
  }

  /** Every process that is alive, as far as the trace has been read. */
  processes(): Set<number> {
    const processes = new Set(this.#early.keys());
    for (const task of this.tasks.values()) processes.add(task.process);
    return processes;
  }

  /** Whether any of them has a descriptor on the disk. */
  holdsFiles(): boolean {
    for (const { descriptors } of this.tasks.values()) {
      for (const { file } of descriptors.values()) if (file.place.mounted) return true;
    }
    return false;
  }

  /** A new thread can be seen at work before its parent's clone returns. */
  #newcomer(pid: number): TracedTask | undefined {
    let task: TracedTask;
    if (this.root === undefined) {
      this.root = pid;
      task = firstTask(pid);
    } else {
      const [cloning, ...others] = [...this.#cloning.values()].filter(({ hasChild }) => !hasChild);
      if (!cloning || others.length > 0 || this.#early.size > 0) return undefined;
      cloning.hasChild = true;
      task = clonedTask(cloning.parent, cloning.args, pid);
    }
    this.tasks.set(pid, task);
    return task;
  }

  #enter(task: TracedTask, event: Entered): void {
    this.observer?.entered(task, event);
    if (CLONES.includes(event.name)) this.#cloning.set(task.id, { parent: task, args: event.args, hasChild: false });
    if (!FLUSHES.includes(event.name)) return;
    const call: Syscall = { ...event, type: 'call', result: 0, error: undefined, injected: false, resumed: true };
    this.#flushing.set(event.pid, { flush: new CallContext(this, task, call, call.args), logged: false });
  }

  #finish(task: TracedTask, call: Syscall): void {
    const logged = this.#flushing.get(call.pid)?.logged;
    this.#flushing.delete(call.pid);
    if (task.callsSinceEpoll !== undefined) task.callsSinceEpoll++;
    if (logged && !call.injected) return;
    const older = OLDER_FORMS[call.name]?.(call.args);
    const name = older?.[0] ?? call.name;
    const it = new CallContext(this, task, call, older ? (older.slice(1) as string[]) : call.args);
    if (this.enclosure) refuseChangeOutside(it, name, this.enclosure);
    if (NAME_CALLS[name]) NAME_CALLS[name](it);
    else if (CLONES.includes(name)) this.#cloned(task, call);
    else if (!it.ok && name !== 'lseek') return;
    else if (DATA_CALLS[name]) DATA_CALLS[name](it);
    else if (name === 'ioctl' && /\bFICLONE\b/.test(it.argument(1))) clone(it);
    else if (TASK_CALLS[name]) TASK_CALLS[name](task, call);
    else if (MEMORY_CALLS[name]) MEMORY_CALLS[name](it);
    else if (CHANNEL_CALLS[name]) CHANNEL_CALLS[name](task, call);
    else if (!TIMING_CALLS.includes(name)) unknownCall(it);
  }

  #cloned(parent: TracedTask, { args, result, tracedPid }: Syscall): void {
    const hasChild = this.#cloning.get(parent.id)?.hasChild;
    this.#cloning.delete(parent.id);
    if (hasChild || !(result > 0)) return;
    // There the result is no pid of ours, and may well be another process's.
    if (parent.pidNamespace === 'inside' && tracedPid === undefined) {
      this.#hasUntranslatedChild = true;
      return;
    }
    const pid = tracedPid ?? result;
    this.tasks.set(pid, clonedTask(parent, args, pid));
    const events = this.#early.get(pid) ?? [];
    this.#early.delete(pid);
    for (const event of events) this.accept(event);
  }
}
