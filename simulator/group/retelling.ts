/** What may differ when a process says the same thing in another run. */
import type { Effect } from '../../faults/disk/effects.ts';
import type { Said } from './protocol.ts';

/** Whether the same answers are sure to lead here again. A spin is cut off by real time. */
export function isRepeatable(said: Said): boolean {
  if (said.type === 'saw') return said.question !== 'anything';
  if (said.type === 'ended' || said.type === 'failed') return !('spin' in said.result);
  return said.type !== 'error';
}

/** The same, said in a turn that began at another time. A process that moves or reads its clock has seen that time. */
export function restamped(said: Said, now: number): Said {
  if (said.type === 'pause') return { ...said, now };
  return said.type === 'effect' ? { type: 'effect', effect: madeAt(said.effect, now) } : said;
}

function madeAt(effect: Effect, time: number): Effect {
  if (effect.type !== 'name' || !effect.born) return { ...effect, time };
  return { ...effect, time, born: { ...effect.born, atime: time, mtime: time, birthtime: time } };
}

export function isSaidAgain(first: Said, second: Said | undefined): boolean {
  return second !== undefined && first.type === second.type && gistOf(first) === gistOf(second);
}

function gistOf(said: Said): unknown {
  switch (said.type) {
    case 'saw':
      return 'inode' in said ? `${said.question} ${said.inode.id} ${said.length} ${said.detail}` : said.question;
    case 'effect':
      return gistOfEffect(said.effect);
    case 'pause':
      return `${said.label} ${said.now} ${said.due}`;
    case 'ended':
    case 'failed':
      return said.result.status;
    // These change no state, and may well tell of real time or memory.
    case 'print':
    case 'caveat':
      return undefined;
    default:
      return JSON.stringify(said);
  }
}

function gistOfEffect(effect: Effect): string {
  const head = `${effect.call} ${effect.path} ${effect.time}`;
  switch (effect.type) {
    case 'write':
      return `${head} ${effect.offset} ${effect.bytes.toString('latin1')}`;
    case 'name':
      return `${head} ${effect.to} ${effect.inode.target} ${effect.born?.mode}`;
    case 'resize':
      return `${head} ${effect.size}`;
    case 'attributes':
      return `${head} ${JSON.stringify(effect.values)}`;
    case 'flush':
      return `${head} ${effect.overlapped}`;
    case 'refusal':
      return head;
  }
}
