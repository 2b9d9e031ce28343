import { walk } from '../../faults/disk/tree.ts';
import { PAGE } from '../../faults/disk/view.ts';
import { unseenWrite, type CallContext, type Meaning } from './call-context.ts';
import { numberOf } from './parser.ts';
import { forget } from './staging.ts';

const USES_RING =
  'The subject sets up io_uring. strace cannot see a flush made through it, so a finding may be a false alarm.';

/** Node's event loop has a ring that touches no file. It is made right after the epoll and a look at the kernel's version. */
function isEventLoopRing({ args, task }: CallContext): boolean {
  return args[0] === '256' && (task.callsSinceEpoll ?? Infinity) <= 3;
}

function endOf(start: number, length: string | undefined): number {
  return start + Math.ceil(Number(length) / PAGE) * PAGE;
}

/** From now on the program can read without a call that strace shows. */
function readAll(it: CallContext): void {
  for (const { inode } of walk(it.disk)) it.readWhole(inode);
}

/** Calls by which a program reaches files through memory, when they succeed. */
export const MEMORY_CALLS: Record<string, Meaning> = {
  mmap(it) {
    const file = it.has(3, 'MAP_ANONYMOUS') ? undefined : it.file(4);
    const isShared = it.has(3, 'MAP_SHARED');
    if (isShared && it.has(2, 'PROT_WRITE')) {
      if (file) throw unseenWrite(it.text(file.open.place), 'a writable shared mapping');
      forget(it.descriptor(4)?.staged);
    }
    // The mapping may be read anywhere, and may grow.
    it.readWhole(file?.inode);

    const { memory } = it.task;
    const [start, end] = [it.call.result, endOf(it.call.result, it.args[1])];
    memory.mappings = memory.mappings.filter((other) => other.end <= start || end <= other.start);
    // msync does nothing for a file that was opened only for reading.
    if (!isShared || !file?.open.isWritable) return;
    memory.mappings = [
      ...memory.mappings,
      { start, end, offset: numberOf(it.args[5]), place: file.open.place, inode: file.inode },
    ];
  },
  msync(it) {
    if (!it.has(2, 'MS_SYNC')) return;
    const from = Number(it.args[0]);
    for (const { start, end, offset, place, inode } of it.task.memory.mappings) {
      const [first, last] = [Math.max(start, from), Math.min(end, endOf(from, it.args[1]))];
      if (first >= last) continue;
      const range = { start: offset + first - start, end: Math.min(offset + last - start, it.disk.size(inode)) };
      if (range.start < range.end) it.disk.flush(inode, 'fdatasync', it.text(place), { range });
    }
  },
  io_setup: readAll,
  io_submit(it) {
    for (const [, number] of it.argument(2).matchAll(/IOCB_CMD_(?:PWRITEV?|FD?SYNC),[^{}]*?aio_fildes=(\d+)/g)) {
      const place = it.task.descriptors.get(Number(number))?.file.place;
      if (place?.inode) throw unseenWrite(it.text(place), 'a write or a flush by io_submit');
    }
  },
  io_uring_setup(it) {
    if (isEventLoopRing(it)) return;
    it.around.caveats.add('native-io-uring', USES_RING);
    readAll(it);
  },
};
