/**
 * A process is a function of what it sees and is told, and most orders of a group show it nothing new. So its lives are
 * kept in a trie, like recoveries: each node holds what the process says next, and has a child for each answer so far.
 */
import type { View } from '../../faults/disk/view.ts';
import type { Said } from './protocol.ts';

export type Key = number | string | boolean | undefined;

const BYTES_PER_NODE = 300;
const MOST_BYTES = 48 * 2 ** 20;

export class LifeNode {
  /** Nothing at the start of a life. */
  readonly said: Said | undefined;
  /** When the turn began in which that was said. */
  readonly now: number;
  // Nearly every node has only ever had one answer.
  #firstKey: Key;
  #first: LifeNode | undefined;
  #others: Map<Key, LifeNode> | undefined;

  constructor(said: Said | undefined, now: number) {
    this.said = said;
    this.now = now;
  }

  after(key: Key): LifeNode | undefined {
    return key === this.#firstKey ? this.#first : this.#others?.get(key);
  }

  add(key: Key, next: LifeNode): void {
    if (this.#first) {
      (this.#others ??= new Map()).set(key, next);
      return;
    }
    this.#firstKey = key;
    this.#first = next;
  }
}

export class LifeCache {
  #roots = new WeakMap<View, Map<string, LifeNode>>();
  #bytes = 0;
  #isOn = true;

  /** The start of every life on this disk, of a process that is given what `terms` tells. */
  root(base: View, terms: string): LifeNode | undefined {
    if (!this.#isOn) return undefined;
    if (this.#bytes > MOST_BYTES) {
      // Forgetting costs only repeated runs, and keeps memory flat.
      this.#roots = new WeakMap();
      this.#bytes = 0;
    }
    const roots = this.#roots.get(base) ?? new Map<string, LifeNode>();
    this.#roots.set(base, roots);
    const known = roots.get(terms);
    if (known) return known;
    const root = new LifeNode(undefined, 0);
    roots.set(terms, root);
    this.#bytes += BYTES_PER_NODE + terms.length;
    return root;
  }

  /** Nothing if there is no room. */
  extend(node: LifeNode, key: Key, said: Said, now: number): LifeNode | undefined {
    if (this.#bytes > MOST_BYTES) return undefined;
    const next = new LifeNode(said, now);
    node.add(key, next);
    this.#bytes += BYTES_PER_NODE + (typeof key === 'string' ? key.length : 0) + weightOf(said);
    return next;
  }

  /** For a subject that has turned out to depend on more than its answers. */
  turnOff(): void {
    this.#isOn = false;
    this.#roots = new WeakMap();
  }
}

function weightOf(said: Said): number {
  if (said.type === 'print') return said.text.length;
  return said.type === 'effect' && said.effect.type === 'write' ? said.effect.bytes.length : 0;
}
