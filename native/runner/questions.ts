import { hash } from 'node:crypto';
import { ROOT, type Attribute, type Inode, type View } from '../../faults/disk/view.ts';

/** Something that a run learned about the disk it started from. */
export interface Question {
  readonly key: string;
  readonly method: keyof View;
  readonly inode: Inode;
  readonly details: readonly (string | number)[];
  /** The answer that the run saw. */
  readonly answer: string;
}

type Value = ReturnType<View[keyof View]>;

/** A view that notes each distinct question, so that another view can be asked the same. */
export class RecordingView implements View {
  /** Whether nothing has been asked about what `dir` holds. */
  isUnseen = true;
  readonly #view: View;
  readonly #noted = new Set<string>();
  readonly #questions: Question[] = [];

  constructor(view: View) {
    this.#view = view;
  }

  /** The questions since the last call, in order. */
  take(): Question[] {
    return this.#questions.splice(0);
  }

  lookup(directory: Inode, name: string): Inode | undefined {
    return this.#note('lookup', directory, name) as Inode | undefined;
  }

  list(directory: Inode): readonly string[] {
    return this.#note('list', directory) as string[];
  }

  size(file: Inode): number {
    return this.#note('size', file) as number;
  }

  read(file: Inode, offset: number, length: number): Buffer {
    return this.#note('read', file, offset, length) as Buffer;
  }

  attribute(inode: Inode, key: Attribute): number {
    return this.#note('attribute', inode, key) as number;
  }

  links(file: Inode): number {
    return this.#note('links', file) as number;
  }

  #note(method: keyof View, inode: Inode, ...details: Question['details']): Value {
    const value = valueOf(this.#view, { method, inode, details });
    const key = `${method} ${inode.id} ${details.join()}`;
    if (!this.#noted.has(key)) this.#questions.push({ key, method, inode, details, answer: textOf(value) });
    this.#noted.add(key);
    if (inode.id !== ROOT.id && method !== 'attribute') this.isUnseen = false;
    return value;
  }
}

export function answerOf(view: View, question: Question): string {
  return textOf(valueOf(view, question));
}

function valueOf(view: View, { method, inode, details }: Omit<Question, 'key' | 'answer'>): Value {
  return (view[method] as (inode: Inode, ...details: Question['details']) => Value).call(view, inode, ...details);
}

function textOf(value: Value): string {
  if (typeof value !== 'object') return String(value);
  if (Buffer.isBuffer(value)) return hash('sha256', value, 'base64');
  return 'id' in value ? `${value.id} ${value.kind} ${value.target}` : value.join('/');
}
