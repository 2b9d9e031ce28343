/**
 * What a turn reads and writes, as keys. Two turns of different processes commute unless one writes a key that the other
 * reads. Where the order of two writes matters, each of them reads the key too.
 */
import type { Effect, Slot } from './disk/effects.ts';
import type { Detail, QuestionName } from './disk/questions.ts';
import type { Inode } from './disk/view.ts';

/** Every effect writes it. */
export const LOG = 'log';
/** Time passes when a sleeper wakes. */
export const CLOCK = 'clock';
/** Each step may be kept waiting for only so long, so it matters whether it began before a sleeper woke. */
export const STALLS = 'stalls';
/** An operation that begins must come after those that were acknowledged. */
export const REPLIES = 'replies';

/** A process writes it when it begins to sleep, poll or watch. */
export const WAITING = 'waiting';

export function lifeKey(process: number): string {
  return `life ${process}`;
}

export function lockKey(inode: number): string {
  return `lock ${inode}`;
}

const nameKey = ({ directory, name }: Slot): string => `${directory.id}/${name}`;
/** A file's bytes, or a directory's names. */
const contentKey = ({ id }: Inode): string => `content ${id}`;
const attributesKey = ({ id }: Inode): string => `attributes ${id}`;
const linksKey = ({ id }: Inode): string => `links ${id}`;

export const errorsKey = ({ id }: Inode): string => `errors ${id}`;

export function keysAsked(question: QuestionName, inode: Inode, detail: Detail): string[] {
  switch (question) {
    case 'lookup':
      return [nameKey({ directory: inode, name: String(detail) })];
    case 'list':
    case 'size':
    case 'read':
      return [contentKey(inode)];
    case 'links':
      return [linksKey(inode)];
    case 'isPidReused':
      return [];
    case 'attribute':
      if (detail === 'ctime') return [attributesKey(inode), contentKey(inode), linksKey(inode)];
      return detail === 'mtime' ? [attributesKey(inode), contentKey(inode)] : [attributesKey(inode)];
  }
}

/** `ordered` keys keep the last write. `merged` ones take writes in any order, as a directory takes different names. */
export function keysChanged(effect: Effect): { ordered: string[]; merged: string[] } {
  switch (effect.type) {
    case 'name': {
      const slots = [effect.added, effect.removed].filter((slot) => slot !== undefined);
      const inodes = effect.replaced ? [effect.inode, effect.replaced] : [effect.inode];
      const merged = [LOG, ...slots.map(({ directory }) => contentKey(directory)), ...inodes.map(linksKey)];
      return { ordered: slots.map(nameKey), merged };
    }
    case 'write':
    case 'resize':
      return { ordered: [contentKey(effect.inode)], merged: [LOG] };
    case 'attributes': {
      const times = effect.values.mtime === undefined ? [] : [contentKey(effect.inode)];
      return { ordered: [attributesKey(effect.inode), ...times], merged: [LOG] };
    }
    case 'flush':
      return { ordered: effect.sharedError && effect.inode ? [errorsKey(effect.inode)] : [], merged: [LOG] };
    case 'refusal':
      return { ordered: [], merged: [LOG] };
  }
}
