import type { Syscall } from './parser.ts';
import { TOP } from './paths.ts';
import type { Stream, TracedTask } from './tasks.ts';

/** The trace does not tell which connection was accepted, so all of them count as one. */
const TO_SERVERS: Stream = {};
const TO_CLIENTS: Stream = {};

/** Like `read` and `write`, but only for sockets. Of these only `sendmsg` has arguments that are of use. */
export const RECEIVES: readonly string[] = ['recvfrom', 'recvmsg'];
export const SENDS: readonly string[] = ['sendto', 'sendmsg'];

function open(task: TracedTask, { args }: Syscall, number: number, reads: Stream, writes: Stream): void {
  const channel = { reads, writes };
  const file = {
    place: TOP,
    offset: 0,
    isWritable: false,
    appends: false,
    syncs: undefined,
    staged: undefined,
    channel,
  };
  task.descriptors.set(number, { file, closesOnExec: args.some((argument) => argument.includes('CLOEXEC')) });
}

function pairIn(argument: string | undefined): [number, number] {
  const [, first, second] = /^\[(\d+), (\d+)\]$/.exec(argument ?? '') ?? [];
  return [Number(first), Number(second)];
}

function pipe(task: TracedTask, call: Syscall): void {
  const stream: Stream = {};
  for (const number of pairIn(call.args[0])) open(task, call, number, stream, stream);
}

function accept(task: TracedTask, call: Syscall): void {
  open(task, call, call.result, TO_SERVERS, TO_CLIENTS);
}

/** Calls that make pipes and sockets, when they succeed. Those tell who waits for whom. */
export const CHANNEL_CALLS: Record<string, (task: TracedTask, call: Syscall) => void> = {
  pipe,
  pipe2: pipe,
  socketpair(task, call) {
    const [first, second] = pairIn(call.args[3]);
    const [forth, back]: [Stream, Stream] = [{}, {}];
    open(task, call, first, back, forth);
    open(task, call, second, forth, back);
  },
  socket: (task, call) => open(task, call, call.result, TO_CLIENTS, TO_SERVERS),
  accept,
  accept4: accept,
};
