/**
 * A server acknowledges when its reply leaves, whatever it does in the same turn afterwards. So this notes where in the
 * disk's log each reply was written, and holds the loop while it travels, so that the caller hears it before anything else.
 */
import type { Socket } from 'node:net';
import type { Loop } from './loop.ts';
import { real } from './real.ts';

/** Bytes on a local socket can be read in the next turn of Node's event loop. Parsing them may take a few more. */
const TURNS_IN_FLIGHT = 6;

interface Reply {
  /** The length of the log at the write. */
  readonly at: number;
  /** And once the turn of the write was over. */
  afterTurn: number | undefined;
}

/** The sockets of a boot that serves some. */
export class Replies {
  readonly #served = new WeakSet<Socket>();
  readonly #loop: Loop;
  readonly #logLength: () => number;
  #latest: Reply | undefined;
  #hangUp: Reply | undefined;

  constructor(loop: Loop, logLength: () => number) {
    this.#loop = loop;
    this.#logLength = logLength;
  }

  accepted(socket: Socket): void {
    this.#served.add(socket);
  }

  connecting(socket: Socket): void {
    this.#holdLoop();
    // The end of a stream counts as a reply only for a caller who waits for it.
    socket.prependOnceListener('end', () => {
      this.#latest = this.#hangUp ?? this.#latest;
    });
  }

  /** Call before bytes, or the end of the stream, leave a socket. */
  sending(socket: Socket, isEnd: boolean): void {
    this.#holdLoop();
    if (!this.#served.has(socket)) return;
    const reply: Reply = { at: this.#logLength(), afterTurn: undefined };
    if (isEnd) this.#hangUp = reply;
    else this.#latest = reply;
    real.setImmediate(() => {
      reply.afterTurn = this.#logLength();
    });
  }

  /** Nothing that was sent so far answers an operation that begins now. */
  forget(): void {
    this.#latest = undefined;
    this.#hangUp = undefined;
  }

  /** For an operation that returns now: where the reply was written, if nothing but its way back lies between. */
  get awaited(): number | undefined {
    return this.#latest?.afterTurn === this.#logLength() ? this.#latest.at : undefined;
  }

  #holdLoop(): void {
    const release = this.#loop.hold('jobs');
    const turn = (left: number): unknown => (left === 0 ? release() : real.setImmediate(turn, left - 1));
    turn(TURNS_IN_FLIGHT);
  }
}
