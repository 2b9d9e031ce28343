import type { Caveats } from '../../base/caveats.ts';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import type { Inode } from '../../faults/disk/view.ts';
import { bytesOf, type Entered, type Syscall } from './parser.ts';
import { TOP, type Paths, type TracedPath } from './paths.ts';
import type { Staging } from './staging.ts';
import type { RecordedFile, TracedFile, TracedTask } from './tasks.ts';
import type { Bind } from '../../faults/disk/binds.ts';

/** What holds a subject whose home lies on the disk too. */
export interface Enclosure {
  /** They are mounted where the system allows a namespace. */
  readonly binds: readonly Bind[];
  /** Why a change to this path, off the disk, ends the check. */
  refusalOf(path: string): CannotCheck | undefined;
  /** Is told of each write to a file off the disk. */
  wrote?(path: string, bytes: Buffer, disk: Disk): void;
}

/** `protected` is a shared mapping that `mprotect` can make writable. */
export type MapAccess = 'read-only' | 'protected' | 'writable';

/** Is told what the effects on the disk do not show. */
export interface CallObserver {
  entered(task: TracedTask, call: Entered): void;
  /** Stands around the interpretation of each finished call. */
  around(task: TracedTask, call: Syscall, interpret: (call: Syscall) => void): void;
  /** From now on the program can read the file, and perhaps change it, without a call. */
  mapped(file: RecordedFile, access: MapAccess): void;
  /** Some file was given this mode, by a call whose path strace could not print. */
  modeChanged(mode: number): void;
  /** A change came while a flush that might cover it was under way. */
  flushOvertaken(): void;
}

/** What the meaning of a call depends on, besides its own thread. */
export interface CallSurroundings {
  readonly disk: Disk;
  readonly paths: Paths;
  readonly caveats: Caveats;
  readonly staging: Staging;
  readonly enclosure: Enclosure | undefined;
  readonly observer: CallObserver | undefined;
  /** Set once the subject has looked at the id that the kernel draws when it starts. */
  readsBootId: boolean;
  /** Whether the step that runs is `open` or `read`. */
  readonly isReading: boolean;
  readonly tasks: ReadonlyMap<number, TracedTask>;
  /** Called before an inode changes. */
  changing(inode: Inode): void;
}

/** One traced call, with its arguments turned into places on the disk. */
export class CallContext {
  readonly call: Syscall;
  readonly args: readonly string[];
  readonly task: TracedTask;
  readonly disk: Disk;
  readonly around: CallSurroundings;
  /** An injected failure is played to the disk as an attempt, so that the log tells of it. */
  readonly ok: boolean;

  constructor(around: CallSurroundings, task: TracedTask, call: Syscall, args: readonly string[]) {
    this.call = call;
    this.args = args;
    this.task = task;
    this.disk = around.disk;
    this.around = around;
    this.ok = call.result >= 0 || call.injected;
  }

  argument(index: number): string {
    return this.args[index] ?? '';
  }

  has(index: number, flag: string): boolean {
    return this.args[index]?.includes(flag) ?? false;
  }

  byteString(index: number): string {
    return bytesOf(this.argument(index)).toString('latin1');
  }

  descriptor(index: number): TracedFile | undefined {
    return this.task.descriptors.get(Number(this.args[index]))?.file;
  }

  /** The descriptor, if it holds a regular file of the disk. */
  file(index: number): RecordedFile | undefined {
    const open = this.descriptor(index);
    return open?.place.inode?.kind === 'file' ? { open, inode: open.place.inode } : undefined;
  }

  /** Resolves a directory descriptor and the path after it. */
  place(index: number, follow: boolean): TracedPath {
    const { paths, tasks } = this.around;
    const from = this.args[index] === 'AT_FDCWD' ? this.task.context.cwd : (this.descriptor(index)?.place ?? TOP);
    return paths.resolve(this.disk, from, this.byteString(index + 1), follow, (pid, number) => {
      const task = pid === undefined ? this.task : tasks.get(pid);
      return number === undefined ? task?.context.cwd : task?.descriptors.get(number)?.file.place;
    });
  }

  text(place: TracedPath): string {
    return this.around.paths.text(place);
  }

  /** The program may have seen every byte of the file. */
  readWhole(inode: Inode | undefined): void {
    if (inode?.kind === 'file') this.disk.read(inode, 0, this.disk.size(inode));
  }
}

export type Meaning = (it: CallContext) => void;

export function unseenWrite(path: string, how: string): CannotCheck {
  return new CannotCheck(
    `The subject changes ${path} in a way that strace cannot see: ${how}.`,
    `If recovery does not need that file, list it in the scenario: scratch: [${JSON.stringify(path)}] (with exec: --scratch). ` +
      'Otherwise configure the program to use plain writes.',
  );
}
