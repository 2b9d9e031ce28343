import { mildest } from '../../faults/choose.ts';
import { forked } from '../../faults/crash/crash-view.ts';
import { nameOf, type Effect } from '../../faults/disk/effects.ts';
import { ask, keyOf } from '../../faults/disk/questions.ts';
import { textOfName, walk } from '../../faults/disk/tree.ts';
import type { View } from '../../faults/disk/view.ts';
import { rootFor } from '../../histories/execute/crash-state.ts';
import type { CacheNode } from '../../histories/execute/recovery-cache.ts';
import type { FailingHistory } from '../../histories/shrink/shrink.ts';
import { inodeOf } from '../calls.ts';

/** What the failing recovery looked at. Whatever it never looked at cannot be the cause. */
export class ReadSet {
  readonly #view: View;
  readonly #paths = new Map<number, string>();
  readonly #names = new Set<string>();
  readonly #contents = new Set<number>();
  /** False where the questions are not on record. Then everything counts as seen. */
  readonly #isKnown: boolean;

  constructor({ executor, failure }: FailingHistory) {
    const { crash, within, followUp } = failure;
    this.#view = forked(failure.view, mildest);
    for (const { path, inode } of within ? [] : walk(this.#view)) this.#paths.set(inode.id, textOfName(path));
    const root = rootFor(executor.conditions.cache, crash);
    const end = within ? undefined : this.#follow(root);
    for (const from of (followUp && end?.followUps?.values()) ?? []) this.#follow(from);
    this.#isKnown = end?.result !== undefined;
  }

  sawName(path: string): boolean {
    return !this.#isKnown || this.#names.has(path);
  }

  sawContent(effect: Effect): boolean {
    return !this.#isKnown || this.#contents.has(inodeOf(effect) ?? 0);
  }

  saw(effect: Effect): boolean {
    return this.sawContent(effect) || this.sawName(nameOf(effect));
  }

  #follow(from: CacheNode): CacheNode | undefined {
    let node: CacheNode | undefined = from;
    while (node?.question) {
      const answer = ask(this.#view, node.question, node.inode, node.detail, node.length);
      const { id } = node.inode;
      if (node.question === 'size' || node.question === 'read') this.#contents.add(id);
      if (node.question === 'lookup') this.#noteName(id, node.detail as string);
      if (node.question === 'list') for (const name of answer as string[]) this.#noteName(id, name);
      node = node.after(keyOf(answer));
    }
    return node;
  }

  #noteName(directory: number, name: string): void {
    const parent = this.#paths.get(directory);
    this.#names.add((parent === undefined ? '' : `${parent}/`) + textOfName(name));
  }
}
