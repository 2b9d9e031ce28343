/**
 * Stands between a running recovery and its crash view, and writes each question and answer into the recovery cache. A
 * recovery that strays from what the cache holds for the same answers is not deterministic, and is refused.
 */
import { present } from '../../base/invariant.ts';
import type { Choose } from '../../faults/choose.ts';
import type { CrashView } from '../../faults/crash/crash-view.ts';
import { ask, RecordingView, type Answer, type Detail, type QuestionName } from '../../faults/disk/questions.ts';
import type { Inode } from '../../faults/disk/view.ts';
import { areAlike, isStepFailure, type Observation } from '../../model/observation.ts';
import { CacheNode, type CacheLeaf, type RecoveryCache } from './recovery-cache.ts';
import { nondeterministic } from './refusals.ts';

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

export class CachingView extends RecordingView {
  readonly #cache: RecoveryCache;
  readonly #isDeterministic: boolean;
  #view: CrashView;
  #settleWith: Choose | undefined;
  #node: CacheNode | undefined;
  #hasStrayed = false;
  #questions = 0;
  #asked: Set<string> | undefined;
  #directories: KnownDirectory | undefined;
  #recalled: readonly Answer[] | undefined;

  /** `recalled` holds the view's answers to the cache's questions, as far as it knew them, to save asking twice. */
  constructor(
    view: CrashView,
    cache: RecoveryCache,
    from: CacheNode,
    isDeterministic: boolean,
    recalled?: readonly Answer[],
  ) {
    super();
    this.#view = view;
    this.#cache = cache;
    this.#node = from;
    this.#isDeterministic = isDeterministic;
    this.#recalled = recalled;
  }

  get view(): CrashView {
    if (this.#settleWith) {
      this.#view = this.#view.fork(this.#settleWith);
      this.#settleWith = undefined;
    }
    return this.#view;
  }

  /** Goes on with another view, writing from another node. */
  resume(view: CrashView, from: CacheNode): void {
    this.#view = view;
    this.#node = from;
    this.#recalled = undefined;
  }

  /** From here on nothing is written down, and open choices do not branch the search. */
  leave(settleWith: Choose): void {
    this.#settleWith = settleWith;
    this.#node = undefined;
  }

  conclude(result: Observation): CacheLeaf {
    let node = present(this.#node, 'a recovery is concluded while it is being written down');
    // A hang is cut off by a limit, so two runs of it need not get equally far.
    if (node.question && isHang(result)) node = new CacheNode();
    else if (node.question || (node.result && !areAlike(node.result, result))) node = this.#stray();
    if (this.#hasStrayed && this.#isDeterministic)
      throw nondeterministic('given the same answers, two recoveries did different things');
    return this.#cache.conclude(node, result);
  }

  override lookup(directory: Inode, name: string): Inode | undefined {
    // Every path begins with the same lookups, and a view never changes its answer.
    for (let known = this.#directories; known; known = known.earlier)
      if (known.parent === directory && known.name === name) return known.inode;
    const inode = super.lookup(directory, name);
    const earlier = this.#directories;
    const count = (earlier?.count ?? 0) + 1;
    if (inode?.kind === 'directory' && count <= MOST_DIRECTORIES)
      this.#directories = { parent: directory, name, inode, earlier, count };
    return inode;
  }

  protected override answer(question: QuestionName, inode: Inode, detail: Detail, length: number): Answer {
    const node = this.#node;
    const place = this.#questions;
    const isRecalled =
      place < Math.min(this.#recalled?.length ?? 0, MANY_QUESTIONS) &&
      node?.detail === detail &&
      node?.asks(question, inode, length);
    if (!isRecalled) this.#recalled = undefined;
    const answer = this.#recalled ? this.#recalled[place] : ask(this.view, question, inode, detail, length);
    if (node) this.#note(node, question, inode, detail, length, answer);
    return answer;
  }

  #note(at: CacheNode, question: QuestionName, inode: Inode, detail: Detail, length: number, answer: Answer): void {
    if (++this.#questions > MANY_QUESTIONS && this.#isRepeat(`${question} ${inode.id} ${length} ${detail}`)) return;
    let node = at;
    if (node.question) {
      // A temporary name may vary from run to run, as long as nothing has it yet.
      const isFree = question === 'lookup' ? !answer : question === 'list' && !!detail && !(answer as string[]).length;
      const isSameDetail = node.detail === detail || isFree;
      if (!node.asks(question, inode, length) || !isSameDetail) node = this.#stray();
    } else if (node.result) {
      node = isHang(node.result) ? new CacheNode() : this.#stray();
    }
    if (!node.question) {
      node.question = question;
      node.inode = inode;
      node.detail = detail;
      node.length = length;
    }
    this.#node = this.#cache.follow(node, answer);
  }

  #isRepeat(question: string): boolean {
    this.#asked ??= new Set();
    const isRepeat = this.#asked.has(question);
    this.#asked.add(question);
    return isRepeat;
  }

  /** Carries on in a node that the cache cannot reach. The subject must not see an error from here. */
  #stray(): CacheNode {
    this.#hasStrayed = true;
    return new CacheNode();
  }
}

function isHang(observation: Observation): boolean {
  return isStepFailure(observation) && observation.hung;
}
