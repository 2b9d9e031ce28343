import type { Caveats } from '../../base/caveats.ts';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import type { Inode } from '../../faults/disk/view.ts';
import { bytesOf, type Call } from './parser.ts';
import { TOP, type Paths, type Place } from './paths.ts';
import type { Staging } from './staging.ts';
import type { OpenFile, Task } from './tasks.ts';

/** What the meaning of a call depends on, besides its own thread. */
export interface Surroundings {
  readonly disk: Disk;
  readonly paths: Paths;
  readonly caveats: Caveats;
  readonly staging: Staging;
  /** Whether the step that runs is `open` or `read`. */
  readonly isReading: boolean;
  readonly tasks: ReadonlyMap<number, Task>;
  /** Called before an inode changes. */
  changing(inode: Inode): void;
}

/** One traced call, with its arguments turned into places on the disk. */
export class Invocation {
  readonly call: Call;
  readonly args: readonly string[];
  readonly task: Task;
  readonly disk: Disk;
  readonly around: Surroundings;
  /** An injected failure is played to the disk as an attempt, so that the log tells of it. */
  readonly ok: boolean;

  constructor(around: Surroundings, task: Task, call: Call, args: readonly string[]) {
    this.call = call;
    this.args = args;
    this.task = task;
    this.disk = around.disk;
    this.around = around;
    this.ok = call.result >= 0 || call.injected;
  }

  has(index: number, flag: string): boolean {
    return this.args[index]?.includes(flag) ?? false;
  }

  byteString(index: number): string {
    return bytesOf(this.args[index] ?? '').toString('latin1');
  }

  descriptor(index: number): OpenFile | undefined {
    return this.task.descriptors.get(Number(this.args[index]))?.file;
  }

  /** The descriptor, if it holds a regular file of the disk. */
  file(index: number): RecordedFile | undefined {
    const open = this.descriptor(index);
    return open?.place.inode?.kind === 'file' ? { open, inode: open.place.inode } : undefined;
  }

  /** Resolves a directory descriptor and the path after it. */
  place(index: number, follow: boolean): Place {
    const { paths, tasks } = this.around;
    const from = this.args[index] === 'AT_FDCWD' ? this.task.context.cwd : (this.descriptor(index)?.place ?? TOP);
    return paths.resolve(this.disk, from, this.byteString(index + 1), follow, (pid, number) => {
      const task = pid === undefined ? this.task : tasks.get(pid);
      return number === undefined ? task?.context.cwd : task?.descriptors.get(number)?.file.place;
    });
  }

  text(place: Place): string {
    return this.around.paths.text(place);
  }

  /** The program may have seen every byte of the file. */
  readWhole(inode: Inode | undefined): void {
    if (inode?.kind === 'file') this.disk.read(inode, 0, this.disk.size(inode));
  }
}

export interface RecordedFile {
  readonly open: OpenFile;
  readonly inode: Inode;
}

export type Meaning = (it: Invocation) => void;

export function unseenWrite(path: string, how: string): CannotCheck {
  return new CannotCheck(
    `The subject changes ${path} in a way that strace cannot see: ${how}.`,
    `If recovery does not need that file, list it in the scenario: scratch: [${JSON.stringify(path)}] (with exec: --scratch). ` +
      'Otherwise configure the program to use plain writes.',
  );
}
