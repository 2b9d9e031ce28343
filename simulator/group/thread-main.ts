// What each process's thread runs. It lives through many boots, with a new process in each.
import { parentPort, workerData } from 'node:worker_threads';
import { present } from '../../base/invariant.ts';
import { installFs } from '../fs/install.ts';
import { divertDescriptors } from '../fs/standard-streams.ts';
import { interception } from '../fs/system-request.ts';
import { createMachine } from '../machine.ts';
import { real } from '../process/real.ts';
import { Channel } from './channel.ts';
import { cutOff } from './cut-off.ts';
import { Link } from './link.ts';
import { Member } from './member.ts';
import { plainError, type Message, type Pause, type Start, type ThreadData } from './protocol.ts';
import { RemoteBase } from './remote-base.ts';
import { scriptBoots } from './script-machine.ts';

const PULSE_MS = 50;
/** A killed process unwinds by an error at each call. One that catches this many will never stop. */
const MOST_CALLS_WHEN_DEAD = 50;

const { end, subject } = workerData as ThreadData;
const channel = new Channel<Message, unknown>(end);
const link = new Link(channel);

await serve();

async function serve(): Promise<never> {
  setInterval(() => channel.pulse(), PULSE_MS);
  installFs();
  forwardOutput();
  const machine =
    'url' in subject ? createMachine(new URL(subject.url), subject.options) : { boot: scriptBoots(subject) };
  // Now the threads do this side by side. In its first turn, each would keep the others waiting.
  if ('prepare' in machine) await machine.prepare?.();
  parentPort?.postMessage('started');
  let request: Message['request'] = { type: 'ready' };
  let base: RemoteBase | undefined;
  for (;;) {
    const start = link.send(request) as Start;
    if (!start.hasSameBase) base = new RemoteBase(link.send);
    const member = new Member(machine, link, present(base, 'a thread’s first base is new to it'), start);
    request = await lifeOf(member).catch((error: unknown) => ({ type: 'error', error: plainError(error) }));
    member.stop();
    // What the process left in the real event loop must be over before the next one starts.
    await new Promise((resolve) => real.setImmediate(resolve));
  }
}

function lifeOf(member: Member): Promise<Pause> {
  return new Promise((resolve, reject) => {
    let callsWhenDead = 0;
    interception.perform = (syscall, path, perform) => member.perform(syscall, path, perform);
    interception.whenDead = () => {
      if (++callsWhenDead <= MOST_CALLS_WHEN_DEAD) return;
      cutOff(() => resolve(member.lastPause()));
      link.send({ type: 'stuck' });
    };
    member.live().then(resolve, reject);
  });
}

/** A thread's own streams wait for the main thread's event loop, which stands still while a group runs. */
function forwardOutput(): void {
  for (const stream of ['stdout', 'stderr'] as const) {
    process[stream].write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      link.note({ type: 'print', stream, text: Buffer.from(chunk).toString() });
      const done = rest.at(-1);
      if (typeof done === 'function') process.nextTick(done);
      return true;
    };
  }
  divertDescriptors(undefined);
}
