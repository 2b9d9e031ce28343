/**
 * One life of a process, as the scheduler hears it. For as long as the answers are ones that the life cache knows, the
 * cache speaks for the process, and its thread rests. At the first new answer the thread catches up: it lives the life
 * so far in one go, from the replies that were given. It must then say what the cache did. From there on it speaks for
 * itself, and the cache learns from it.
 */
import type { Caveat, CaveatCode } from '../../base/caveats.ts';
import { present } from '../../base/invariant.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import { StartOver } from '../../faults/machine.ts';
import { forSending, type Arrivals } from './arrivals.ts';
import type { Key, LifeCache, LifeNode } from './life-cache.ts';
import { awaitsReply, DIE, type Birth, type Grant, type Said, type Sighting, type Start } from './protocol.ts';
import { answerAbout } from './remote-base.ts';
import { isRepeatable, isSaidAgain, restamped } from './retelling.ts';
import { keyOn } from './sights.ts';
import type { Thread } from './thread.ts';

const SECONDS_TO_UNWIND = 1;

/** Processes that reach the real world can meet there, unseen. */
const REAL_CONTACT: ReadonlySet<CaveatCode> = new Set([
  'real-write',
  'real-process',
  'real-timing',
  'shared-socket',
  'addon-given-path',
]);

/** What outlasts one life. */
export interface LifeHost {
  readonly cache: LifeCache;
  readonly arrivals: Arrivals;
  /** For how many seconds a process may keep its event loop waiting. */
  readonly spinLimit: number;
}

/** What the lives of one group share. */
export interface Surroundings {
  readonly host: LifeHost;
  readonly disk: Disk;
  /** For how many more turns a thread may run ahead. */
  readonly lease: () => number;
}

type GivenTurn = Omit<Grant, 'lease'>;

/** A reply to a pause, or to any other request. */
type Reply = { readonly turn: GivenTurn } | { readonly value: unknown };

/** What the scheduler gets to hear. */
export type Heard = Exclude<Said, Sighting>;

export class Life {
  readonly #thread: Thread;
  readonly #birth: Birth;
  readonly #around: Surroundings;
  /** Its place in the cache. Nothing once the rest of the life cannot be kept. */
  #node: LifeNode | undefined;
  #last: Said | undefined;
  #isOnThread = false;
  /** Until then: what the cache has said for it, and the replies to that. */
  readonly #recalled: Said[] = [];
  readonly #replies: Reply[] = [];
  /** What the thread has said and the scheduler has not yet heard, the last first. */
  #backlog: Said[] = [];
  #turn: GivenTurn | undefined;
  /** When the turns began that no key has told of yet. */
  #times: number[] = [];
  #isDying = false;

  constructor(thread: Thread, birth: Birth, root: LifeNode | undefined, around: Surroundings) {
    this.#thread = thread;
    this.#birth = birth;
    this.#node = root;
    this.#around = around;
  }

  /** Whether its thread has taken turns, under a lease, that the scheduler has yet to give. */
  get isAhead(): boolean {
    return this.#backlog.length > 0;
  }

  /** Gives it a turn, and then what it says first. Nothing if it spins. */
  resume(turn: GivenTurn): Heard | undefined {
    const next = this.#last?.type === 'pause' ? this.#last.next : undefined;
    // The time at which a process or an operation begins sets its clock.
    const isTimed = !next || ('step' in next && next.step === 'apply');
    this.#turn = turn;
    this.#times.push(turn.now);
    return this.#hear(isTimed && turn.goesOn ? turn.now : turn.goesOn, { turn });
  }

  /** Gives what it says next. `value` is the reply to what it said last, if that awaits one. */
  next(value: unknown): Heard | undefined {
    if (!awaitsReply(present(this.#last, 'it has spoken'))) return this.#hear(undefined, undefined);
    return this.#hear(typeof value === 'object' ? JSON.stringify(value) : (value as Key), { value });
  }

  /** Lets it unwind, so that its thread can serve the next group. If it will not, the thread goes. Gives its caveats. */
  end(): Caveat[] {
    const caveats: Caveat[] = [];
    this.#isDying = true;
    let said = this.#last?.type === 'pause' && !this.isAhead ? this.#hear(DIE, { value: DIE }) : undefined;
    for (; said?.type === 'caveat'; said = this.#hear(undefined, undefined)) caveats.push(said.caveat);
    if (said?.type !== 'pause' || said.next) this.abandon();
    return caveats;
  }

  abandon(): void {
    if (this.#isOnThread) void this.#thread.end();
  }

  get #now(): number {
    return present(this.#turn, 'a life begins with a turn').now;
  }

  #hear(key: Key, reply: Reply | undefined): Heard | undefined {
    let said = this.#advance(key, reply);
    while (said?.type === 'saw') said = this.#advance(this.#node && this.#keyFor(said), undefined);
    return said;
  }

  #advance(key: Key, reply: Reply | undefined): Said | undefined {
    const known = this.#isOnThread ? undefined : this.#node?.after(key);
    this.#last = known ? this.#recall(known, reply) : this.#listen(key, reply);
    return this.#last;
  }

  #recall(node: LifeNode, reply: Reply | undefined): Said {
    const now = this.#now;
    const told = present(node.said, 'only a root says nothing');
    const said = node.now === now ? told : restamped(told, now);
    this.#node = node;
    this.#recalled.push(said);
    if (reply) this.#replies.push(reply);
    return said;
  }

  #listen(key: Key, reply: Reply | undefined): Said | undefined {
    const { host, lease } = this.#around;
    if (!this.#isOnThread && this.#recalled.length > 0) this.#catchUp();
    if (!this.isAhead) {
      const sent = forThread(present(reply, 'a thread that waits gets a reply'), lease());
      this.#exchange(this.#isOnThread ? sent : this.#start([sent]), this.#isDying ? SECONDS_TO_UNWIND : host.spinLimit);
    }
    let said = this.#backlog.pop();
    // Nothing that a process does after its death counts.
    while (this.#isDying && this.isAhead && said?.type !== 'caveat') said = this.#backlog.pop();
    if (said?.type === 'caveat' && REAL_CONTACT.has(said.caveat.code)) host.cache.turnOff();
    this.#node =
      this.#node && said && isRepeatable(said) ? host.cache.extend(this.#node, key, said, this.#now) : undefined;
    return said;
  }

  #catchUp(): void {
    const { cache, spinLimit } = this.#around.host;
    this.#exchange(this.#start(this.#replies.map((reply) => forThread(reply, 0))), spinLimit);
    if (this.#recalled.every((said) => isSaidAgain(said, this.#backlog.pop()))) return;
    cache.turnOff();
    this.#last = undefined;
    this.abandon();
    throw new StartOver('Given the same answers, a process did different things.');
  }

  #start(replies: readonly unknown[]): Start {
    const { base } = this.#around.disk;
    const hasSameBase = this.#thread.base === base;
    this.#thread.base = base;
    this.#isOnThread = true;
    return { ...this.#birth, hasSameBase, replies, tellsSights: this.#node !== undefined };
  }

  /** Fills the backlog, up to the next request of the process. Leaves it empty if the process spins. */
  #exchange(reply: unknown, seconds: number): void {
    const { host, disk } = this.#around;
    const said: (readonly Said[])[] = [];
    let message = this.#thread.exchange(reply, seconds);
    while (message?.request.type === 'ask' || message?.request.type === 'unseen') {
      said.push(message.notes);
      message = this.#thread.exchange(answerAbout(disk.base, message.request, host.arrivals), seconds);
    }
    if (!message || message.request.type === 'stuck' || message.request.type === 'ready') return;
    this.#backlog = [...said.flat(), ...message.notes, message.request]
      .map((it) => arrived(it, host.arrivals))
      .reverse();
  }

  #keyFor(sight: Sighting): Key {
    switch (sight.question) {
      case 'times':
        return this.#times.splice(0).join();
      case 'arrivals':
        return this.#turn?.effects.length;
      case 'anything':
        return undefined;
      default:
        return keyOn(this.#around.disk, sight);
    }
  }
}

function arrived(said: Said, arrivals: Arrivals): Said {
  if (said.type === 'effect') return { type: 'effect', effect: arrivals.effect(said.effect) };
  return said.type === 'saw' && 'inode' in said ? { ...said, inode: arrivals.inode(said.inode) } : said;
}

function forThread(reply: Reply, lease: number): unknown {
  if ('value' in reply) return reply.value;
  return { ...reply.turn, effects: reply.turn.effects.map(forSending), lease } satisfies Grant;
}
