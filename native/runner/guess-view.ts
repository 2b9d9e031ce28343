import { hash } from 'node:crypto';
import { ask, RecordingView, type Answer, type Detail, type QuestionName } from '../../faults/disk/questions.ts';
import { ROOT, type Inode, type View } from '../../faults/disk/view.ts';

/** Something that a run learned about the disk it started from. */
export interface AskedQuestion {
  readonly key: string;
  readonly name: QuestionName;
  readonly inode: Inode;
  readonly detail: Detail;
  readonly length: number;
  /** The answer that the run saw. */
  readonly answer: string;
}

/** A guess at a crash state. It notes each distinct question, so that the state itself can be asked the same. */
export class GuessView extends RecordingView {
  /** Whether nothing has been asked about what `dir` holds. */
  isUnseen = true;
  onRead: ((file: Inode, offset: number, length: number) => void) | undefined;
  readonly #view: View;
  readonly #noted = new Set<string>();
  readonly #questions: AskedQuestion[] = [];

  constructor(view: View) {
    super();
    this.#view = view;
  }

  /** The questions since the last call, in order. */
  take(): AskedQuestion[] {
    return this.#questions.splice(0);
  }

  protected override answer(name: QuestionName, inode: Inode, detail: Detail, length: number): Answer {
    const value = ask(this.#view, name, inode, detail, length);
    const key = `${name} ${inode.id} ${length} ${detail}`;
    if (!this.#noted.has(key)) this.#questions.push({ key, name, inode, detail, length, answer: textOf(value) });
    this.#noted.add(key);
    if (inode.id !== ROOT.id && name !== 'attribute') this.isUnseen = false;
    if (name === 'read') this.onRead?.(inode, detail as number, length);
    return value;
  }
}

export function answerOf(view: View, { name, inode, detail, length }: AskedQuestion): string {
  return textOf(ask(view, name, inode, detail, length));
}

function textOf(value: Answer): string {
  if (typeof value !== 'object') return String(value);
  if (Buffer.isBuffer(value)) return hash('sha256', value, 'base64');
  return 'id' in value ? `${value.id} ${value.kind} ${value.target}` : value.join('/');
}
