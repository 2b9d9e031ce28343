/**
 * strace shows what a program asked of the kernel. The interpreter keeps what the kernel keeps (descriptors, offsets,
 * working directories, mappings) and so can repeat each call on a disk: a read becomes a question, and a write an effect.
 * What each call means is in the tables of the `*-calls.ts` files.
 */
import { Caveats } from '../../base/caveats.ts';
import { Disk } from '../../faults/disk/disk.ts';
import type { Inode } from '../../faults/disk/view.ts';
import { clone, DATA_CALLS, flush, FLUSHES } from './data-calls.ts';
import { CallContext, type Surroundings } from './call-context.ts';
import { MEMORY_CALLS } from './memory-calls.ts';
import { NAME_CALLS, OLDER_FORMS } from './name-calls.ts';
import type { Syscall, Entered, StraceEvent } from './parser.ts';
import type { Paths } from './paths.ts';
import { Staging } from './staging.ts';
import { clonedTask, CLONES, firstTask, TASK_CALLS, type TracedTask } from './tasks.ts';

/** The calls that mean something here. strace does not even stop at the others. */
export const TRACED_CALLS: readonly string[] = [
  'close',
  ...CLONES,
  ...[TASK_CALLS, OLDER_FORMS, NAME_CALLS, DATA_CALLS, MEMORY_CALLS].flatMap((calls) => Object.keys(calls)),
];

/** The first process's main thread, another of its threads, or one of another process. */
export type Thread = 'main' | 'helper' | 'foreign';

/** Stands around the interpretation of each finished call. */
export type Watch = (call: Syscall, thread: Thread, interpret: () => void) => void;

/** Turns the system calls of a tree of processes into questions to a disk and effects on it. */
export class Interpreter implements Surroundings {
  readonly paths: Paths;
  readonly caveats: Caveats;
  readonly tasks: Map<number, TracedTask> = new Map();
  disk: Disk = Disk.empty();
  staging: Staging = new Staging();
  isReading = false;
  watch: Watch | undefined;
  /** The first process, once the trace has begun. */
  root: number | undefined;
  /** A new thread can be seen at work before its parent's clone returns. Its events wait for that. */
  readonly #early = new Map<number, StraceEvent[]>();
  /** By thread: flushes that are under way. `logged` is set once a change has overtaken one. */
  readonly #flushing = new Map<number, { readonly flush: CallContext; logged: boolean }>();

  constructor(paths: Paths, caveats: Caveats = new Caveats()) {
    this.caveats = caveats;
    this.paths = paths;
  }

  /** What follows goes to this disk. */
  recordOn(disk: Disk): void {
    this.disk = disk;
    this.staging = new Staging();
    this.paths.moved.clear();
    this.#flushing.clear();
  }

  accept(event: StraceEvent): void {
    const { pid } = event;
    if (this.root === undefined) {
      this.root = pid;
      this.tasks.set(pid, firstTask(pid));
    }
    const task = this.tasks.get(pid);
    if (!task) {
      const waiting = this.#early.get(pid) ?? [];
      waiting.push(event);
      this.#early.set(pid, waiting);
    } else if (event.type === 'exit') {
      this.tasks.delete(pid);
      this.#flushing.delete(pid);
    } else if (event.name === 'close') {
      // The number is free at once: another thread can be given it before close returns.
      if (event.type === 'entered' || !event.resumed) task.descriptors.delete(Number(event.args[0]));
    } else if (event.type === 'entered') this.#enter(task, event);
    else if (this.watch) this.watch(event, this.#threadOf(pid, task), () => this.#finish(task, event));
    else this.#finish(task, event);
  }

  /** A flush need not cover a change made while it runs, so it is logged as if it had ended just before. */
  changing(inode: Inode): void {
    for (const pending of this.#flushing.values()) {
      const { flush: it, logged } = pending;
      if (logged || (it.call.name.startsWith('f') && it.descriptor(0)?.place.inode?.id !== inode.id)) continue;
      pending.logged = true;
      flush(it);
    }
  }

  /** Every process that is alive, as far as the trace has been read. */
  processes(): Set<number> {
    return new Set([...Array.from(this.tasks.values(), (task) => task.process), ...this.#early.keys()]);
  }

  /** Whether any of them has a descriptor on the disk. */
  holdsFiles(): boolean {
    const tables = new Set(Array.from(this.tasks.values(), (task) => task.descriptors));
    return [...tables].some((table) => [...table.values()].some(({ file }) => file.place.mounted));
  }

  #threadOf(pid: number, task: TracedTask): Thread {
    return pid === this.root ? 'main' : task.process === this.root ? 'helper' : 'foreign';
  }

  #enter(task: TracedTask, event: Entered): void {
    if (!FLUSHES.includes(event.name)) return;
    const call: Syscall = { ...event, type: 'call', result: 0, error: undefined, injected: false, resumed: true };
    this.#flushing.set(event.pid, { flush: new CallContext(this, task, call, call.args), logged: false });
  }

  #finish(task: TracedTask, call: Syscall): void {
    const logged = this.#flushing.get(call.pid)?.logged;
    this.#flushing.delete(call.pid);
    if (task.callsSinceEpoll !== undefined) task.callsSinceEpoll++;
    if (logged && !call.injected) return;
    const [name, ...args] = OLDER_FORMS[call.name]?.(call.args) ?? [call.name, ...call.args];
    const it = new CallContext(this, task, call, args as string[]);
    if (NAME_CALLS[name]) NAME_CALLS[name](it);
    else if (DATA_CALLS[name] && (it.ok || name === 'lseek')) DATA_CALLS[name](it);
    else if (!it.ok) return;
    else if (name === 'ioctl' && /\bFICLONE\b/.test(it.argument(1))) clone(it);
    else if (TASK_CALLS[name]) TASK_CALLS[name](task, call);
    else if (CLONES.includes(name)) this.#adopt(clonedTask(task, call), call.result);
    else MEMORY_CALLS[name]?.(it);
  }

  #adopt(task: TracedTask, pid: number): void {
    this.tasks.set(pid, task);
    const events = this.#early.get(pid) ?? [];
    this.#early.delete(pid);
    for (const event of events) this.accept(event);
  }
}
