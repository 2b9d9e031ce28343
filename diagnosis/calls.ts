// Questions about single calls, and the words for one.
import { unnumbered } from '../base/numbering.ts';
import { nameOf, type Effect, type NameEffect, type WriteEffect } from '../faults/disk/effects.ts';
import type { CallStep } from '../formats/report.ts';

export function inodeOf(effect: Effect): number | undefined {
  return 'inode' in effect ? effect.inode?.id : undefined;
}

export function isData({ type }: Effect): boolean {
  return type === 'write' || type === 'resize';
}

export function isAppend(effect: Effect): effect is WriteEffect {
  return effect.type === 'write' && effect.offset >= effect.sizeBefore;
}

export function isRemoval(effect: Effect): effect is NameEffect {
  return effect.type === 'name' && !effect.added;
}

/** The effect that takes away the name which another gave. */
export function removalOf(naming: NameEffect): NameEffect {
  const { time, inode, added } = naming;
  return { type: 'name', call: 'unlink', path: nameOf(naming), time, site: undefined, inode, removed: added };
}

/** The subject's frames at a call, the innermost first. */
export function stackOf({ stack, site }: Effect): readonly string[] {
  return stack ?? (site ? [site] : []);
}

/** Whether two effects come from one place in the code. Without lines, their paths have to tell. */
export function isSameCall(a: Effect, b: Effect): boolean {
  return (
    a.call === b.call &&
    (a.site && b.site ? stackOf(a).join() === stackOf(b).join() : unnumbered(a.path) === unnumbered(b.path))
  );
}

/** If the call is made by a helper with several callers, the line that sets this one apart. */
export function callerOf(effect: Effect, others: readonly Effect[]): string | undefined {
  const stack = stackOf(effect);
  const rivals = others.filter(({ site, call }) => site === effect.site && call === effect.call).map(stackOf);
  return stack.find((frame, depth) => rivals.some((rival) => (rival[depth] ?? frame) !== frame));
}

/** Such as `write of db (io.js:7, called from pager.js:43)`. */
export function tellCall({ call, path, to, site }: Omit<CallStep, 'type'>, caller?: string): string {
  const lines = caller ? `${site}, called from ${caller}` : site;
  return `${call} ${to ? `to ${to}` : `of ${path === '.' ? 'the directory' : path}`}${site ? ` (${lines})` : ''}`;
}
