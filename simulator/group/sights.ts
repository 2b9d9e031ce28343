/**
 * A sight is one thing that a process has learned of the others without a word to the scheduler: from its copy of the
 * disk, or from its clock. It tells of each, so that the life cache knows what a life depends on.
 */
import { hash } from 'node:crypto';
import type { Disk } from '../../faults/disk/disk.ts';
import { isHole } from '../../faults/disk/holes.ts';
import { ask, keyOf, type Answer, type Detail, type QuestionName } from '../../faults/disk/questions.ts';
import type { Inode, View } from '../../faults/disk/view.ts';

const LONGEST_PLAIN_KEY = 64;

/** A view's questions, and whether a page is a hole. */
export interface DiskQuestion<Name = QuestionName | 'isHole'> {
  readonly question: Name;
  readonly inode: Inode;
  readonly detail: Detail;
  readonly length: number;
}

export type DiskSight = DiskQuestion | DiskQuestion<'dirtyPages'> | DiskQuestion<'sharedErrors'>;

export type Sight =
  | DiskSight
  /** When each of its turns so far began. */
  | { readonly question: 'times' }
  /** How many effects the others made just before this turn. */
  | { readonly question: 'arrivals' }
  /** Something that no answer stands for, such as the events of a watcher. */
  | { readonly question: 'anything' };

export function answerOn(view: View, { question, detail, length }: DiskQuestion, inode: Inode): Answer {
  return question === 'isHole' ? isHole(view, inode, detail as number) : ask(view, question, inode, detail, length);
}

/** Equal only for equal answers. */
export function keyOn(disk: Disk, sight: DiskSight): number | string {
  if (sight.question === 'dirtyPages') return disk.dirtyPages(sight.inode).join();
  if (sight.question === 'sharedErrors') return disk.sharedErrors(sight.inode).join();
  const key = keyOf(answerOn(disk, sight, sight.inode));
  if (typeof key !== 'object') return key;
  return key.length <= LONGEST_PLAIN_KEY ? key.toString('latin1') : hash('sha512', key, 'base64');
}
