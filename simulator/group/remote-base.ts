/** The disk as the boot found it. It lies with the scheduler, whom a thread asks each question once. */
import type { SparseView } from '../../faults/disk/holes.ts';
import { RecordingView, type Answer, type Detail } from '../../faults/disk/questions.ts';
import type { Inode, View } from '../../faults/disk/view.ts';
import { Arrivals, asBuffer, inodeForSending } from './arrivals.ts';
import type { BaseRequest } from './protocol.ts';
import { answerOn, type DiskQuestion } from './sights.ts';

export class RemoteBase extends RecordingView implements SparseView {
  readonly arrivals: Arrivals;
  readonly #answers = new Map<string, Answer>();
  readonly #request: (request: BaseRequest) => unknown;

  constructor(request: (request: BaseRequest) => unknown) {
    super();
    this.#request = request;
    this.arrivals = new Arrivals(undefined, (directory, name) => request({ type: 'unseen', directory, name }) === true);
  }

  isHole(file: Inode, page: number): boolean {
    return this.answer('isHole', file, page, 0) === true;
  }

  protected override answer(question: DiskQuestion['question'], inode: Inode, detail: Detail, length: number): Answer {
    const key = `${question} ${inode.id} ${length} ${detail}`;
    if (this.#answers.has(key)) return this.#answers.get(key);
    let answer = this.#request({ type: 'ask', question, inode: inodeForSending(inode), detail, length }) as Answer;
    if (question === 'read') answer = asBuffer(answer as Buffer);
    else if (question === 'lookup' && answer) answer = this.arrivals.inode(answer as Inode);
    this.#answers.set(key, answer);
    return answer;
  }
}

/** The scheduler's side. */
export function answerAbout(base: View, request: BaseRequest, arrivals: Arrivals): unknown {
  if (request.type === 'unseen') return arrivals.inode(request.directory).isUnseen?.(request.name);
  const answer = answerOn(base, request, arrivals.inode(request.inode));
  return request.question === 'lookup' && answer ? inodeForSending(arrivals.inode(answer as Inode)) : answer;
}
