import { hash } from 'node:crypto';
import type { Effect, Slot, WriteEffect } from '../../faults/disk/effects.ts';
import { isExit } from '../../faults/schedule.ts';
import { keyOfRestart } from '../execute/restart.ts';
import type { Cut, Mark, Trace } from '../execute/trace.ts';

const MOST_REMEMBERED = 400_000;

/**
 * First boots that differ in a late choice begin alike, and so do those that differ only in the order of calls with no
 * effect. A crash depends on nothing but the effects and the marks before it, however those two were interleaved. So each
 * pair of prefixes is cut once. Once writes are flushed it no longer matters in what pieces they came, so a short write
 * that is completed rejoins the plain boot.
 */
export class SeenPrefixes {
  /** By a prefix's number and the event that follows it, the number of the longer one. */
  readonly #numbers = new Map<string, number>();
  #count = 0;
  /** By the number of a cut: nothing if it is every scope's, or else the scopes that have had it. */
  readonly #scopes = new Map<number, number[]>();

  /** Those of a first boot's cuts, given in the order of time, that no earlier one had, of no scope or of its own. */
  unseen(trace: Trace, cuts: readonly Cut[], scope?: number): Cut[] {
    if (this.#numbers.size > MOST_REMEMBERED) {
      this.#numbers.clear();
      this.#scopes.clear();
    }
    if (cuts.length === 0) return [];
    const ofEffects = this.#prefixesOfEffects(trace.disk.log.effects);
    const ofMarks = this.#prefixesOfMarks(trace.marks);
    return cuts.filter((cut) => {
      const prefix = `${ofEffects[cut.effects]} ${ofMarks[cut.marks]}`;
      const known = this.#count;
      const exit = isExit(cut.crash) && `${trace.stuck?.text} ${trace.exitedCleanly}`;
      const number = this.#numberOf(`${prefix} ${cut.crash} ${exit} ${keyOfRestart({ trace, cut })}`);
      if (scope === undefined) return number > known;
      if (number > known) this.#scopes.set(number, []);
      const scopes = this.#scopes.get(number);
      if (!scopes || scopes.includes(scope)) return false;
      scopes.push(scope);
      return true;
    });
  }

  /** The number of each, by its length. */
  #prefixesOfEffects(effects: readonly Effect[]): number[] {
    const prefixes = [0];
    const longer = (prefix: number, effect: Effect): number => this.#numberOf(`${prefix} ${describe(effect)}`);
    for (const [at, effect] of effects.entries()) {
      const from = startOfFlushed(effects, at);
      const flushed = from < at - 1 ? joinedWrites(effects.slice(from, at)) : effects.slice(from, at);
      const before = flushed.length < at - from ? flushed.reduce(longer, prefixes[from] ?? 0) : prefixes[at];
      prefixes.push(longer(before ?? 0, effect));
    }
    return prefixes;
  }

  #prefixesOfMarks(marks: readonly Mark[]): number[] {
    const prefixes = [0];
    for (const mark of marks)
      prefixes.push(this.#numberOf(`${prefixes.at(-1)} ${mark.type} ${'operation' in mark ? mark.operation : ''}`));
    return prefixes;
  }

  #numberOf(key: string): number {
    const number = this.#numbers.get(key) ?? ++this.#count;
    this.#numbers.set(key, number);
    return number;
  }
}

/** If this effect flushes a file whole: where the writes to it begin that come just before, with any refusals between. */
function startOfFlushed(effects: readonly Effect[], at: number): number {
  const flush = effects[at];
  if (flush?.type !== 'flush' || flush.outcome !== 'done' || flush.range || flush.overlapped > 0) return at;
  const isCovered = (effect: Effect | undefined): boolean =>
    effect?.type === 'refusal' || (effect?.type === 'write' && effect.inode.id === flush.inode?.id);
  let from = at;
  while (isCovered(effects[from - 1])) from--;
  return from;
}

/** The writes among these, each joined to the one that it continues. */
function joinedWrites(effects: readonly Effect[]): WriteEffect[] {
  const runs: [WriteEffect, ...WriteEffect[]][] = [];
  let end = -1;
  for (const write of effects.filter((effect) => effect.type === 'write')) {
    if (write.offset === end) runs.at(-1)?.push(write);
    else runs.push([write]);
    end = write.offset + write.bytes.length;
  }
  return runs.map((run) => {
    const bytes = Buffer.concat(run.map((write) => write.bytes));
    return { ...run[0], bytes, requested: bytes.length, time: run.at(-1)?.time ?? 0 };
  });
}

function describe(effect: Effect): string {
  const slot = (it: Slot | undefined): string => (it ? `${it.directory.id}/${it.name}` : '');
  const head = `${effect.call} ${effect.time} ${effect.type === 'refusal' ? effect.code : effect.inode?.id}`;
  switch (effect.type) {
    case 'name':
      return `${head} ${slot(effect.added)}\0${slot(effect.removed)}\0${effect.born?.mode} ${effect.inode.target}`;
    case 'write':
      return `${head} ${effect.offset} ${effect.requested} ${hash('sha1', effect.bytes, 'base64')}`;
    case 'resize':
      return `${head} ${effect.size}`;
    case 'flush':
      return `${head} ${effect.outcome} ${effect.overlapped} ${effect.range?.start} ${effect.range?.end}`;
    case 'attributes':
      return `${head} ${JSON.stringify(effect.values)}`;
    case 'refusal':
      return `${head} ${effect.path}`;
  }
}
