/** The questions of a view, as data. Whoever writes them down can later put the same ones to another disk. */
import { ROOT, type Attribute, type Inode, type View } from './view.ts';

export type QuestionName = keyof View;
export type Answer = ReturnType<Required<View>[QuestionName]>;
/** A name, an attribute or an offset. */
export type Detail = string | number | undefined;
export type AnswerKey = number | string | Buffer;

const KIND_CODES = { file: 1, directory: 2 };

export function ask(view: View, question: QuestionName, inode: Inode, detail: Detail, length: number): Answer {
  switch (question) {
    case 'lookup':
      return view.lookup(inode, detail as string);
    case 'read':
      return view.read(inode, detail as number, length);
    case 'attribute':
      return view.attribute(inode, detail as Attribute);
    case 'size':
      return view.size(inode);
    case 'list':
      return view.list(inode, detail as string | undefined);
    case 'links':
      return view.links(inode);
    case 'isPidReused':
      return view.isPidReused?.(detail as string) ?? false;
  }
}

/** Equal only for equal answers to one question. */
export function keyOf(answer: Answer): AnswerKey {
  if (typeof answer !== 'object') return Number(answer ?? 0);
  if ('kind' in answer)
    return answer.kind === 'symlink' ? `${answer.id}/${answer.target}` : answer.id * 4 + KIND_CODES[answer.kind];
  return 'byteLength' in answer ? answer : answer.join('/');
}

/** A view whose questions all pass through one method, where they can be written down. */
export abstract class RecordingView implements View {
  protected abstract answer(question: QuestionName, inode: Inode, detail: Detail, length: number): Answer;

  lookup(directory: Inode, name: string): Inode | undefined {
    return this.answer('lookup', directory, name, 0) as Inode | undefined;
  }

  list(directory: Inode, folded?: string): readonly string[] {
    return this.answer('list', directory, folded, 0) as readonly string[];
  }

  size(file: Inode): number {
    return this.answer('size', file, undefined, 0) as number;
  }

  read(file: Inode, offset: number, length: number): Buffer {
    return this.answer('read', file, offset, length) as Buffer;
  }

  attribute(inode: Inode, key: Attribute): number {
    return this.answer('attribute', inode, key, 0) as number;
  }

  links(file: Inode): number {
    return this.answer('links', file, undefined, 0) as number;
  }

  isPidReused(question: string): boolean {
    return this.answer('isPidReused', ROOT, question, 0) as boolean;
  }
}
