import type { Choose } from '../../faults/choose.ts';
import type { CrashView } from '../../faults/crash/crash-view.ts';
import type { Attribute, Inode, View } from '../../faults/disk/view.ts';
import { ask, MemoNode, type Answer, type Detail, type Memo, type Question } from './memo.ts';
import { isTrouble, nondeterministic, type Observation } from './observation.ts';

const MOST_DIRECTORIES = 12;
/** Past this many questions, repeats are left out: a recovery that polls would fill the memory with them. */
const MANY_QUESTIONS = 10_000;

/** A list of the first directories that were found. It is short, and cheaper to make than a map. */
interface KnownDirectory {
  readonly parent: Inode;
  readonly name: string;
  readonly inode: Inode;
  readonly earlier: KnownDirectory | undefined;
  readonly count: number;
}

/** Stands between a running recovery and its crash view, and writes each question and answer into the memo. */
export class Interview implements View {
  readonly #memo: Memo;
  readonly #strict: boolean;
  #view: CrashView;
  #settleWith: Choose | undefined;
  #node: MemoNode | undefined;
  #differed = false;
  #questions = 0;
  #asked: Set<string> | undefined;
  #directories: KnownDirectory | undefined;
  #recalled: readonly Answer[] | undefined;

  /** `recalled` holds the view's answers to the memo's questions, as far as it knew them, to save asking twice. */
  constructor(view: CrashView, memo: Memo, from: MemoNode, strict: boolean, recalled?: readonly Answer[]) {
    this.#recalled = recalled;
    this.#view = view;
    this.#memo = memo;
    this.#node = from;
    this.#strict = strict;
  }

  get view(): CrashView {
    if (this.#settleWith) [this.#view, this.#settleWith] = [this.#view.fork(this.#settleWith), undefined];
    return this.#view;
  }

  /** Goes on with another view, writing from another node. */
  resume(view: CrashView, from: MemoNode): void {
    this.#view = view;
    this.#node = from;
    this.#recalled = undefined;
  }

  /** From here on nothing is written down, and open choices do not branch the search. */
  leave(settleWith: Choose): void {
    this.#settleWith = settleWith;
    this.#node = undefined;
  }

  conclude(result: Observation): MemoNode {
    let node = this.#node!;
    const earlier = node.result;
    // A hang is cut off by a limit, so two runs of it need not get equally far.
    if (node.question && isHang(result)) node = new MemoNode();
    else if (node.question || (earlier && !isSame(earlier, result))) node = this.#differ();
    if (this.#differed && this.#strict)
      throw nondeterministic('given the same answers, two recoveries did different things');
    if (!node.result) this.#memo.conclude(node, result);
    return node;
  }

  lookup(directory: Inode, name: string): Inode | undefined {
    // Every path begins with the same lookups, and a view never changes its answer.
    for (let known = this.#directories; known; known = known.earlier)
      if (known.parent === directory && known.name === name) return known.inode;
    const inode = this.#ask('lookup', directory, name);
    const earlier = this.#directories;
    const count = (earlier?.count ?? 0) + 1;
    if (inode?.kind === 'directory' && count <= MOST_DIRECTORIES)
      this.#directories = { parent: directory, name, inode, earlier, count };
    return inode;
  }

  list(directory: Inode): readonly string[] {
    return this.#ask('list', directory);
  }

  size(file: Inode): number {
    return this.#ask('size', file);
  }

  read(file: Inode, offset: number, length: number): Buffer {
    return this.#ask('read', file, offset, length);
  }

  attribute(inode: Inode, key: Attribute): number {
    return this.#ask('attribute', inode, key);
  }

  links(file: Inode): number {
    return this.#ask('links', file);
  }

  #ask<Q extends Question>(question: Q, inode: Inode, detail?: Detail, length = 0): ReturnType<View[Q]> {
    const node = this.#node;
    const place = this.#questions;
    const isRecalled =
      place < Math.min(this.#recalled?.length ?? 0, MANY_QUESTIONS) &&
      node?.detail === detail &&
      node?.asks(question, inode, length);
    if (!isRecalled) this.#recalled = undefined;
    const answer = isRecalled ? this.#recalled![place] : ask(this.view, question, inode, detail, length);
    if (node) this.#note(node, question, inode, detail, length, answer);
    return answer as ReturnType<View[Q]>;
  }

  #note(node: MemoNode, question: Question, inode: Inode, detail: Detail, length: number, answer: Answer): void {
    if (++this.#questions > MANY_QUESTIONS && this.#isRepeat(`${question} ${inode.id} ${length} ${detail}`)) return;
    if (node.question) {
      // A temporary name may vary from run to run, as long as nothing has it yet.
      const isSameDetail = node.detail === detail || (question === 'lookup' && !answer);
      if (!node.asks(question, inode, length) || !isSameDetail) node = this.#differ();
    } else if (node.result) {
      node = isHang(node.result) ? new MemoNode() : this.#differ();
    }
    if (!node.question) {
      node.question = question;
      node.inode = inode;
      node.detail = detail;
      node.length = length;
    }
    this.#node = this.#memo.follow(node, answer);
  }

  #isRepeat(question: string): boolean {
    const asked = (this.#asked ??= new Set());
    return asked.size === asked.add(question).size;
  }

  /** Carries on in a node that the memo cannot reach. The subject must not see an error from here. */
  #differ(): MemoNode {
    this.#differed = true;
    return new MemoNode();
  }
}

function isHang(observation: Observation): boolean {
  return isTrouble(observation) && observation.hung;
}

function isSame(a: Observation, b: Observation): boolean {
  return isTrouble(a) || isTrouble(b) ? isTrouble(a) && isTrouble(b) : a.key === b.key;
}
