import { hash } from 'node:crypto';
import type { Effect, Slot } from '../../faults/disk/effects.ts';
import type { Cut, Stage } from '../run/stage.ts';

const MOST_REMEMBERED = 400_000;

/**
 * Runs that differ in a late choice begin alike, and so do runs that differ only in the order of calls with no effect. A
 * crash depends on nothing but what came before it, so each beginning is cut once.
 */
export class Beginnings {
  /** By a beginning's number and the event that follows it, the number of the longer one. */
  readonly #numbers = new Map<string, number>();
  #count = 0;

  /** Those of a first boot's cuts, given in the order of time, that no earlier one had. */
  unseen({ disk, marks }: Stage, cuts: readonly Cut[]): Cut[] {
    if (this.#numbers.size > MOST_REMEMBERED) this.#numbers.clear();
    let [beginning, effects, told] = [0, 0, 0];
    return cuts.filter((cut) => {
      while (effects < cut.effects || told < cut.marks) {
        const mark = told < cut.marks && marks[told]!.at <= effects ? marks[told++]! : undefined;
        const event = mark
          ? `${mark.type} ${'operation' in mark ? mark.operation : ''}`
          : describe(disk.log.effects[effects++]!);
        beginning = this.#numberOf(`${beginning} ${event}`);
      }
      const known = this.#count;
      return this.#numberOf(`${beginning} ${cut.crash}`) > known;
    });
  }

  #numberOf(key: string): number {
    let number = this.#numbers.get(key);
    if (number === undefined) this.#numbers.set(key, (number = ++this.#count));
    return number;
  }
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
