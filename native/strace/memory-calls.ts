import { basename } from 'node:path';
import { walk } from '../../faults/disk/tree.ts';
import { PAGE } from '../../faults/disk/view.ts';
import { unseenWrite, type CallContext, type Meaning } from './call-context.ts';
import { numberOf } from './parser.ts';
import { forget } from './staging.ts';
import type { Mapping } from './tasks.ts';

const NODE = basename(process.execPath);

const USES_RING =
  'The subject sets up io_uring. strace cannot see a flush made through it, so a finding may be a false alarm.';

/** Node's event loop has a ring that touches no file. It is made right after the epoll and a look at the kernel's version. */
function isEventLoopRing({ args, task }: CallContext): boolean {
  const { program = NODE } = task.memory;
  return (program === NODE || program === 'node') && args[0] === '256' && (task.callsSinceEpoll ?? Infinity) <= 3;
}

function endOf(start: number, length: string | undefined): number {
  return start + Math.ceil(Number(length) / PAGE) * PAGE;
}

/** The parts of the mappings that lie between two addresses. */
function within(mappings: readonly Mapping[], from: number, to: number): Mapping[] {
  return mappings.flatMap((mapping) => {
    const [start, end] = [Math.max(mapping.start, from), Math.min(mapping.end, to)];
    return start < end ? [{ ...mapping, start, end, offset: mapping.offset + start - mapping.start }] : [];
  });
}

/** The mappings that a call names by its first two arguments. */
function named(it: CallContext): Mapping[] {
  const from = Number(it.argument(0));
  return within(it.task.memory.mappings, from, endOf(from, it.argument(1)));
}

/** The addresses that the call returned now hold this, whatever they held before. */
function place(it: CallContext, length: string, mapped: Omit<Mapping, 'start' | 'end'> | undefined): void {
  const { memory } = it.task;
  if (!mapped && memory.mappings.length === 0) return;
  const [start, end] = [it.call.result, endOf(it.call.result, length)];
  const others = [...within(memory.mappings, 0, start), ...within(memory.mappings, end, Infinity)];
  memory.mappings = mapped ? [...others, { ...mapped, start, end }] : others;
}

function protect(it: CallContext): void {
  if (it.has(2, 'PROT_WRITE')) for (const { file } of named(it)) it.around.observer?.mapped(file, 'writable');
}

/** From now on the program can read without a call that strace shows. */
function readAll(it: CallContext): void {
  for (const { inode } of walk(it.disk)) it.readWhole(inode);
}

export const PROTECTS: readonly string[] = ['mprotect', 'pkey_mprotect'];

/** Calls by which a program reaches files through memory, when they succeed. */
export const MEMORY_CALLS: Record<string, Meaning> = {
  mmap(it) {
    const file = it.has(3, 'MAP_ANONYMOUS') ? undefined : it.file(4);
    const open = it.descriptor(4);
    // Neither a store nor msync reaches a file that was opened only for reading.
    const mayChange = it.has(3, 'MAP_SHARED') && open?.isWritable;
    if (mayChange) forget(open.staged);
    place(it, it.argument(1), file && mayChange ? { file, offset: numberOf(it.args[5]) } : undefined);
    if (!file) return;
    const { observer } = it.around;
    if (!observer) it.readWhole(file.inode);
    else if (!mayChange) observer.mapped(file, 'read-only');
    else observer.mapped(file, it.has(2, 'PROT_WRITE') ? 'writable' : 'protected');
  },
  mremap(it) {
    const from = Number(it.argument(0));
    place(it, it.argument(2), within(it.task.memory.mappings, from, from + 1)[0]);
  },
  ...Object.fromEntries(PROTECTS.map((name) => [name, protect])),
  msync(it) {
    if (!it.has(2, 'MS_SYNC')) return;
    for (const { start, end, offset, file } of named(it)) {
      const range = { start: offset, end: Math.min(offset + end - start, it.disk.size(file.inode)) };
      if (range.start < range.end) it.disk.flush(file.inode, 'fdatasync', it.text(file.open.place), { range });
    }
  },
  io_setup: readAll,
  io_submit(it) {
    for (const [, number] of it.argument(2).matchAll(/IOCB_CMD_(?:PWRITEV?|FD?SYNC),[^{}]*?aio_fildes=(\d+)/g)) {
      const target = it.task.descriptors.get(Number(number))?.file.place;
      if (target?.inode) throw unseenWrite(it.text(target), 'a write or a flush by io_submit');
    }
  },
  io_uring_setup(it) {
    if (isEventLoopRing(it)) return;
    it.around.caveats.add('native-io-uring', USES_RING);
    readAll(it);
  },
};
