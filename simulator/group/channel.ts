import { MessageChannel, receiveMessageOnPort, type MessagePort } from 'node:worker_threads';
import { real } from '../process/real.ts';

/** One end of a channel, in a form that can be handed to a thread. */
export interface ChannelEnd {
  readonly port: MessagePort;
  /** How many messages each side has been sent, and a count that shows that the thread's event loop turns. */
  readonly cells: Int32Array;
  readonly side: 0 | 1;
}

const PULSE = 2;

export function channelEnds(): [ChannelEnd, ChannelEnd] {
  const { port1, port2 } = new MessageChannel();
  const cells = new Int32Array(new SharedArrayBuffer(3 * Int32Array.BYTES_PER_ELEMENT));
  return [
    { port: port1, cells, side: 0 },
    { port: port2, cells, side: 1 },
  ];
}

/** Messages between two threads, each of which can block until the next one comes. */
export class Channel<Sent, Received> {
  readonly #end: ChannelEnd;
  #received = 0;

  constructor(end: ChannelEnd) {
    this.#end = end;
  }

  get pulses(): number {
    return Atomics.load(this.#end.cells, PULSE);
  }

  pulse(): void {
    Atomics.add(this.#end.cells, PULSE, 1);
  }

  send(message: Sent): void {
    const { port, cells, side } = this.#end;
    port.postMessage(message);
    Atomics.add(cells, 1 - side, 1);
    Atomics.notify(cells, 1 - side);
  }

  /** Nothing if no message came in time. */
  receive(milliseconds: number): Received | undefined {
    const { port, cells, side } = this.#end;
    // The sender may be held up between counting a message and waking us, so a wake-up can be for an earlier one.
    while (Atomics.load(cells, side) === this.#received)
      if (real.wait(cells, side, this.#received, milliseconds) === 'timed-out') return undefined;
    this.#received = (this.#received + 1) | 0;
    return receiveMessageOnPort(port)?.message as Received;
  }
}
