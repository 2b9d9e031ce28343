import type { Choose } from '../../faults/choose.ts';
import type { CrashView } from '../../faults/crash/crash-view.ts';
import type { Attribute, Inode, View } from '../../faults/disk/view.ts';
import { MemoNode, type Answer, type Memo, type Question } from './memo.ts';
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

  constructor(view: CrashView, memo: Memo, from: MemoNode, strict: boolean) {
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
    const inode = this.#note('lookup', directory, name, 0, this.view.lookup(directory, name));
    const earlier = this.#directories;
    const count = (earlier?.count ?? 0) + 1;
    if (inode?.kind === 'directory' && count <= MOST_DIRECTORIES)
      this.#directories = { parent: directory, name, inode, earlier, count };
    return inode;
  }

  list(directory: Inode): readonly string[] {
    return this.#note('list', directory, undefined, 0, this.view.list(directory));
  }

  size(file: Inode): number {
    return this.#note('size', file, undefined, 0, this.view.size(file));
  }

  read(file: Inode, offset: number, length: number): Buffer {
    return this.#note('read', file, offset, length, this.view.read(file, offset, length));
  }

  attribute(inode: Inode, key: Attribute): number {
    return this.#note('attribute', inode, key, 0, this.view.attribute(inode, key));
  }

  links(file: Inode): number {
    return this.#note('links', file, undefined, 0, this.view.links(file));
  }

  #note<A extends Answer>(question: Question, inode: Inode, detail: MemoNode['detail'], length: number, answer: A): A {
    let node = this.#node;
    if (!node) return answer;
    if (++this.#questions > MANY_QUESTIONS && this.#isRepeat(`${question} ${inode.id} ${length} ${detail}`))
      return answer;
    if (node.question) {
      // A temporary name may vary from run to run, as long as nothing has it yet.
      const isSameDetail = node.detail === detail || (question === 'lookup' && !answer);
      const isSameQuestion = node.question === question && node.inode!.id === inode.id && node.length === length;
      if (!isSameQuestion || !isSameDetail) node = this.#differ();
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
    return answer;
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
