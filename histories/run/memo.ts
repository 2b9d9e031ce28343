import { hash } from 'node:crypto';
import type { Attribute, Inode, View } from '../../faults/disk/view.ts';
import { weightOf } from '../../model/fingerprint.ts';
import { isTrouble, type Observation } from './observation.ts';

export type Question = keyof View;
export type Answer = ReturnType<View[Question]>;
/** A name, an attribute or an offset. */
export type Detail = string | number | undefined;
type Key = number | string | Buffer;

const KIND_CODES = { file: 1, directory: 2 };
const BYTES_PER_NODE = 128;
const MOST_BYTES = 48 * 2 ** 20;

/** A point in a recovery: the question that it asks next, or what it came to. Each answer leads to a node of its own. */
export class MemoNode {
  question: Question | undefined;
  inode: Inode | undefined;
  detail: Detail;
  length = 0;
  result: Observation | undefined;
  /** Whether the boot that came to `result` wrote anything. */
  wrote = false;
  /** Where the questions go on when the recovery is followed by these operations. */
  followUps: Map<string, MemoNode> | undefined;
  // Nearly every question has only ever had one answer, or two.
  #firstKey: Key | undefined;
  #first: MemoNode | undefined;
  #secondKey: Key | undefined;
  #second: MemoNode | undefined;
  #others: Map<number | string, MemoNode> | undefined;

  asks(question: Question, inode: Inode, length: number): boolean {
    return this.question === question && this.inode!.id === inode.id && this.length === length;
  }

  answerFrom(view: View): Answer {
    return ask(view, this.question!, this.inode!, this.detail, this.length);
  }

  after(key: Key): MemoNode | undefined {
    if (isSameKey(key, this.#firstKey)) return this.#first;
    if (isSameKey(key, this.#secondKey)) return this.#second;
    return this.#others?.get(mapKey(key));
  }

  add(key: Key): MemoNode {
    const next = new MemoNode();
    if (this.#second) (this.#others ??= new Map()).set(mapKey(key), next);
    else if (this.#first) [this.#secondKey, this.#second] = [key, next];
    else [this.#firstKey, this.#first] = [key, next];
    return next;
  }
}

export function ask(view: View, question: Question, inode: Inode, detail: Detail, length: number): Answer {
  switch (question) {
    case 'lookup':
      return view.lookup(inode, detail as string);
    case 'read':
      return view.read(inode, detail as number, length);
    case 'attribute':
      return view.attribute(inode, detail as Attribute);
    case 'size':
      return view.size(inode);
    case 'list':
      return view.list(inode);
    case 'links':
      return view.links(inode);
  }
}

export function keyOf(answer: Answer): Key {
  if (typeof answer !== 'object') return answer ?? 0;
  if ('kind' in answer)
    return answer.kind === 'symlink' ? `${answer.id}/${answer.target}` : answer.id * 4 + KIND_CODES[answer.kind];
  return 'byteLength' in answer ? answer : answer.join('/');
}

function isSameKey(key: Key, other: Key | undefined): boolean {
  return key === other || (typeof key === 'object' && typeof other === 'object' && key.equals(other));
}

function mapKey(key: Key): number | string {
  return typeof key === 'object' ? hash('sha1', key, 'base64') : key;
}

/** Recovery is a function of the answers that it gets, so the same answers need no second run. */
export class Memo {
  /** How many questions were ever written down. */
  questions = 0;
  readonly #roots = new Map<number, MemoNode>();
  #bytes = 0;

  /** The start of every recovery with this boot number and starting time. */
  root(boot: number, time: number): MemoNode {
    if (this.#bytes > MOST_BYTES) {
      // Forgetting costs only repeated runs, and keeps memory flat.
      this.#roots.clear();
      this.#bytes = 0;
    }
    const key = time * 128 + boot;
    let root = this.#roots.get(key);
    if (!root) this.#roots.set(key, (root = new MemoNode()));
    return root;
  }

  follow(node: MemoNode, answer: Answer): MemoNode {
    const key = keyOf(answer);
    const known = node.after(key);
    if (known) return known;
    this.questions++;
    this.#bytes += BYTES_PER_NODE + (typeof key === 'number' ? 0 : key.length);
    return node.add(key);
  }

  conclude(node: MemoNode, result: Observation): void {
    node.result = result;
    this.#bytes += BYTES_PER_NODE + 4 * (isTrouble(result) ? result.text.length : weightOf(result.key));
  }
}

/** Puts a known recovery's questions to a view. Gives where it ends, or nothing if an answer is new. */
export function recall(from: MemoNode, view: View, answers?: Answer[]): MemoNode | undefined {
  let node: MemoNode | undefined = from;
  while (node?.question) {
    const answer = node.answerFrom(view);
    answers?.push(answer);
    node = node.after(keyOf(answer));
  }
  return node?.result && node;
}
