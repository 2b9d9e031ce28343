import type { Channel } from './channel.ts';
import type { Message, Note, Request, Said } from './protocol.ts';

/** A thread's way to the scheduler. */
export class Link {
  /** Called before the process says anything, so that it can first tell what it has seen. */
  beforeSpeaking: (() => void) | undefined;
  readonly #channel: Channel<Message, unknown>;
  readonly #notes: Said[] = [];
  /** The last first. */
  #knownReplies: unknown[] = [];

  constructor(channel: Channel<Message, unknown>) {
    this.#channel = channel;
  }

  /** How many notes wait to be sent. */
  get backlog(): number {
    return this.#notes.length;
  }

  /** The next requests get these replies without waiting, and go out as notes. */
  expect(replies: readonly unknown[]): void {
    this.#knownReplies = replies.toReversed();
  }

  note(note: Note): void {
    this.beforeSpeaking?.();
    this.#notes.push(note);
  }

  request(request: Request): unknown {
    this.beforeSpeaking?.();
    if (this.#knownReplies.length === 0) return this.send(request);
    this.#notes.push(request);
    return this.#knownReplies.pop();
  }

  /** Blocks until the scheduler replies. */
  readonly send = (request: Message['request']): unknown => {
    this.#channel.send({ notes: this.#notes.splice(0), request });
    return this.#channel.receive(Infinity);
  };
}
