/**
 * Each process works on its own copy of the disk, which gets the others' effects at the start of each turn. So a call
 * costs no message of its own, however many questions it asks.
 */
import { Disk } from '../../faults/disk/disk.ts';
import { RecordingView, type Answer, type Detail, type QuestionName } from '../../faults/disk/questions.ts';
import type { Attribute, Inode } from '../../faults/disk/view.ts';
import { keysAsked } from '../../faults/footprints.ts';
import { Arrivals, asBuffer, inodeForSending } from './arrivals.ts';
import type { Request } from './protocol.ts';

/** The disk as the boot found it. It lies with the scheduler, who is asked each question once. */
export class RemoteBase extends RecordingView {
  readonly arrivals: Arrivals;
  readonly #answers = new Map<string, Answer>();
  readonly #request: (request: Request) => unknown;

  constructor(request: (request: Request) => unknown) {
    super();
    this.#request = request;
    this.arrivals = new Arrivals(undefined, (directory, name) => request({ type: 'unseen', directory, name }) === true);
  }

  protected override answer(question: QuestionName, inode: Inode, detail: Detail, length: number): Answer {
    const key = `${question} ${inode.id} ${length} ${detail}`;
    if (this.#answers.has(key)) return this.#answers.get(key);
    let answer = this.#request({ type: 'ask', question, inode: inodeForSending(inode), detail, length }) as Answer;
    if (question === 'read') answer = asBuffer(answer as Buffer);
    else if (question === 'lookup' && answer) answer = this.arrivals.inode(answer as Inode);
    this.#answers.set(key, answer);
    return answer;
  }
}

/** A disk that notes what it is asked. */
export class Replica extends Disk {
  readonly reads: Set<string> = new Set();
  /** What the last question was about, and where the last read began. */
  latest: Inode | undefined;
  offset = 0;

  override lookup(directory: Inode, name: string): Inode | undefined {
    this.#note('lookup', directory, name);
    return (this.latest = super.lookup(directory, name));
  }

  override list(directory: Inode, folded?: string): readonly string[] {
    const names = super.list(directory, folded);
    this.#note('list', directory);
    return names;
  }

  override size(file: Inode): number {
    this.#note('size', file);
    return super.size(file);
  }

  override read(file: Inode, offset: number, length: number): Buffer {
    this.#note('read', file);
    this.offset = offset;
    return super.read(file, offset, length);
  }

  override attribute(inode: Inode, key: Attribute): number {
    this.#note('attribute', inode, key);
    return super.attribute(inode, key);
  }

  override links(file: Inode): number {
    this.#note('links', file);
    return super.links(file);
  }

  #note(question: QuestionName, inode: Inode, detail?: Detail): void {
    this.latest = inode;
    for (const key of keysAsked(question, inode, detail)) this.reads.add(key);
  }
}
