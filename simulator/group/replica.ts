/**
 * Each process works on its own copy of the disk, which gets the others' effects at the start of each turn. So a call
 * costs no message of its own, however many questions it asks. The copy notes them, as a footprint and as sights.
 */
import { Disk, type FlushScope } from '../../faults/disk/disk.ts';
import type { Attributes } from '../../faults/disk/effects.ts';
import { ask, RecordingView, type Answer, type Detail, type QuestionName } from '../../faults/disk/questions.ts';
import type { Attribute, Inode, View } from '../../faults/disk/view.ts';
import { errorsKey, keysAsked } from '../../faults/footprints.ts';
import { inodeForSending } from './arrivals.ts';
import type { DiskSight, Sight } from './sights.ts';

export class Replica extends Disk {
  readonly reads: Set<string> = new Set();
  /** What the last question was about, and where the last read began. */
  latest: Inode | undefined;
  offset = 0;
  onSight: ((sight: Sight) => void) | undefined;
  /** How many flushes have begun and not ended. What the others do meanwhile overlaps them. */
  openFlushes = 0;
  /** The questions by which it answers another tell nothing more. */
  #isAnswering = false;

  override lookup(directory: Inode, name: string): Inode | undefined {
    this.#note('lookup', directory, name);
    return (this.latest = super.lookup(directory, name));
  }

  override list(directory: Inode, folded?: string): readonly string[] {
    return this.#answerWhole('list', directory, folded, () => super.list(directory, folded));
  }

  override size(file: Inode): number {
    this.#note('size', file);
    return super.size(file);
  }

  override read(file: Inode, offset: number, length: number): Buffer {
    this.#note('read', file, offset, length);
    this.offset = offset;
    return super.read(file, offset, length);
  }

  override attribute(inode: Inode, key: Attribute): number {
    // A file's `atime` may be when this process read it.
    if (key.endsWith('time')) this.onSight?.({ question: 'times' });
    this.#note('attribute', inode, key);
    return super.attribute(inode, key);
  }

  override links(file: Inode): number {
    return this.#answerWhole('links', file, undefined, () => super.links(file));
  }

  override isHole(file: Inode, page: number): boolean {
    this.#see('isHole', file, page);
    return super.isHole(file, page);
  }

  override dirtyPages(file: Inode): readonly number[] {
    this.#see('dirtyPages', file);
    return super.dirtyPages(file);
  }

  override sharedErrors(file: Inode): readonly string[] {
    this.reads.add(errorsKey(file));
    this.#see('sharedErrors', file);
    return super.sharedErrors(file);
  }

  override durableBytes(file: Inode, offset: number, length: number): Buffer {
    this.onSight?.({ question: 'anything' });
    return super.durableBytes(file, offset, length);
  }

  override snapshot(): View {
    return new WatchedView(super.snapshot(), () => this.onSight?.({ question: 'anything' }));
  }

  override setAttributes(inode: Inode, values: Attributes, call: string, path: string): void {
    if (values.mtime !== undefined || values.atime !== undefined) this.onSight?.({ question: 'times' });
    super.setAttributes(inode, values, call, path);
  }

  override beginFlush(): number {
    this.openFlushes++;
    return super.beginFlush();
  }

  override flush(inode: Inode | undefined, call: string, path: string, scope: FlushScope = {}): void {
    if (scope.began !== undefined) this.openFlushes--;
    super.flush(inode, call, path, scope);
  }

  #answerWhole<T>(question: QuestionName, inode: Inode, detail: Detail, answer: () => T): T {
    this.#note(question, inode, detail);
    this.#isAnswering = true;
    const result = answer();
    this.#isAnswering = false;
    this.latest = inode;
    return result;
  }

  #note(question: QuestionName, inode: Inode, detail?: Detail, length?: number): void {
    if (this.#isAnswering) return;
    this.latest = inode;
    for (const key of keysAsked(question, inode, detail)) this.reads.add(key);
    this.#see(question, inode, detail, length);
  }

  #see(question: DiskSight['question'], inode: Inode, detail?: Detail, length = 0): void {
    this.onSight?.({ question, inode: inodeForSending(inode), detail, length });
  }
}

class WatchedView extends RecordingView {
  readonly #view: View;
  readonly #onQuestion: () => void;

  constructor(view: View, onQuestion: () => void) {
    super();
    this.#view = view;
    this.#onQuestion = onQuestion;
  }

  protected override answer(question: QuestionName, inode: Inode, detail: Detail, length: number): Answer {
    this.#onQuestion();
    return ask(this.#view, question, inode, detail, length);
  }
}
