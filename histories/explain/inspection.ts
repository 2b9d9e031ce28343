import { mildest } from '../../faults/choose.ts';
import { forked } from '../../faults/crash/crash-view.ts';
import { nameOf, type Effect } from '../../faults/disk/effects.ts';
import { textOfName, walk } from '../../faults/disk/tree.ts';
import type { View } from '../../faults/disk/view.ts';
import { timeAfter } from '../run/lab.ts';
import { keyOf, type MemoNode } from '../run/memo.ts';
import type { Case } from './shrink.ts';

/** What the failing recovery looked at. Whatever it never looked at cannot be the cause. */
export class Inspection {
  readonly #view: View;
  readonly #paths = new Map<number, string>();
  readonly #names = new Set<string>();
  readonly #contents = new Set<number>();
  /** False where the questions are not on record. Then everything counts as seen. */
  readonly #isKnown: boolean;

  constructor({ trial, failure }: Case) {
    const { crash, within, followUp } = failure;
    this.#view = forked(failure.view, mildest);
    for (const { path, inode } of within ? [] : walk(this.#view)) this.#paths.set(inode.id, textOfName(path));
    const root = trial.memo.root(crash.stage.number + 1, timeAfter(crash.stage.disk));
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

  #follow(from: MemoNode): MemoNode | undefined {
    let node: MemoNode | undefined = from;
    while (node?.question) {
      const answer = node.answerFrom(this.#view);
      const { id } = node.inode!;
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

export function inodeOf(effect: Effect): number | undefined {
  return 'inode' in effect ? effect.inode?.id : undefined;
}
