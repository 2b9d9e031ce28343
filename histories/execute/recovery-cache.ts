/**
 * Recovery is a function of the answers that the disk gives it, so the same answers need no second run. The cache is a
 * trie: each node holds the question that the subject asks next, and has a child for each answer that it has been given.
 * To recall a recovery is to put those questions to another crash state. Most states end at a leaf, and cost no boot.
 */
import { hash } from 'node:crypto';
import {
  ask,
  keyOf,
  type Answer,
  type AnswerKey as Key,
  type Detail,
  type QuestionName,
} from '../../faults/disk/questions.ts';
import { ROOT, type Inode, type View } from '../../faults/disk/view.ts';
import { weightOf } from '../../model/fingerprint.ts';
import { isStepFailure, type Observation } from '../../model/observation.ts';

const BYTES_PER_NODE = 128;
const MOST_BYTES = 48 * 2 ** 20;

/** A point in a recovery: the question that it asks next, or what it came to. */
export class CacheNode {
  question: QuestionName | undefined;
  inode: Inode = ROOT;
  detail: Detail;
  length = 0;
  result: Observation | undefined;
  /** What the boots that came to `result` did to the disk. */
  changes: 'none' | 'some' | 'overwrite' = 'none';
  /** Whether the boot could still have written, had it been left to end. */
  hasWorkLeft = false;
  /** Whether the boot had other orders than the plain one. */
  mayRace = false;
  /** In a follow-up: whether the process ended before it had done all its work. */
  wasCutShort = false;
  /** When `read` returned. */
  time = 0;
  /** Where the questions go on when the recovery is followed by these operations. */
  followUps: Map<string, CacheNode> | undefined;
  // Nearly every question has only ever had one answer, or two.
  #firstKey: Key | undefined;
  #first: CacheNode | undefined;
  #secondKey: Key | undefined;
  #second: CacheNode | undefined;
  #others: Map<number | string, CacheNode> | undefined;

  asks(question: QuestionName, inode: Inode, length: number): boolean {
    return this.question === question && this.inode.id === inode.id && this.length === length;
  }

  after(key: Key): CacheNode | undefined {
    if (isSameKey(key, this.#firstKey)) return this.#first;
    if (isSameKey(key, this.#secondKey)) return this.#second;
    return this.#others?.get(mapKey(key));
  }

  add(key: Key): CacheNode {
    const next = new CacheNode();
    if (!this.#first) {
      this.#firstKey = key;
      this.#first = next;
    } else if (!this.#second) {
      this.#secondKey = key;
      this.#second = next;
    } else {
      this.#others ??= new Map();
      this.#others.set(mapKey(key), next);
    }
    return next;
  }

  /** Where the questions of a follow-up begin. */
  followedBy(key: string): CacheNode {
    const node = this.followUps?.get(key) ?? new CacheNode();
    this.followUps ??= new Map();
    this.followUps.set(key, node);
    return node;
  }
}

/** A node at which a recovery ended. */
export type CacheLeaf = CacheNode & { readonly result: Observation };

export function isLeaf(node: CacheNode | undefined): node is CacheLeaf {
  return node?.result !== undefined;
}

function isSameKey(key: Key, other: Key | undefined): boolean {
  return key === other || (typeof key === 'object' && typeof other === 'object' && key.equals(other));
}

function mapKey(key: Key): number | string {
  return typeof key === 'object' ? hash('sha1', key, 'base64') : key;
}

export class RecoveryCache {
  /** How many questions were ever written down. */
  questions = 0;
  readonly #roots = new Map<number | string, CacheNode>();
  #bytes = 0;

  /** The start of every recovery with this boot number and starting time, whose follow-ups reopen after this downtime. */
  root(boot: number, time: number, downtime?: number): CacheNode {
    if (this.#bytes > MOST_BYTES) {
      // Forgetting costs only repeated runs, and keeps memory flat.
      this.#roots.clear();
      this.#bytes = 0;
    }
    const key = downtime === undefined ? time * 128 + boot : `${time} ${boot} ${downtime}`;
    const known = this.#roots.get(key);
    if (known) return known;
    const root = new CacheNode();
    this.#roots.set(key, root);
    return root;
  }

  follow(node: CacheNode, answer: Answer): CacheNode {
    const key = keyOf(answer);
    const known = node.after(key);
    if (known) return known;
    this.questions++;
    this.#bytes += BYTES_PER_NODE + (typeof key === 'number' ? 0 : key.length);
    return node.add(key);
  }

  /** Ends a recovery at this node, unless one has ended there before. */
  conclude(node: CacheNode, result: Observation): CacheLeaf {
    if (!node.result) {
      node.result = result;
      this.#bytes += BYTES_PER_NODE + 4 * (isStepFailure(result) ? result.text.length : weightOf(result.key));
    }
    return node as CacheLeaf;
  }
}

/** Puts a known recovery's questions to a view. Gives where it ends, or nothing if an answer is new. */
export function recall(from: CacheNode, view: View, answers?: Answer[]): CacheLeaf | undefined {
  let node: CacheNode | undefined = from;
  while (node?.question) {
    const answer = ask(view, node.question, node.inode, node.detail, node.length);
    answers?.push(answer);
    node = node.after(keyOf(answer));
  }
  return isLeaf(node) ? node : undefined;
}
