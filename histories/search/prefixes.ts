import { hash } from 'node:crypto';
import type { Effect, Slot } from '../../faults/disk/effects.ts';
import { restartAfter } from '../execute/restart.ts';
import { eventsOf, isEffect, type Cut, type Trace, type TraceEvent } from '../execute/trace.ts';

const MOST_REMEMBERED = 400_000;

/**
 * First boots that differ in a late choice begin alike, and so do those that differ only in the order of calls with no
 * effect. A crash depends on nothing but what came before it, so each prefix is cut once.
 */
export class SeenPrefixes {
  /** By a prefix's number and the event that follows it, the number of the longer one. */
  readonly #numbers = new Map<string, number>();
  #count = 0;

  /** Those of a first boot's cuts, given in the order of time, that no earlier one had. */
  unseen(trace: Trace, cuts: readonly Cut[]): Cut[] {
    if (this.#numbers.size > MOST_REMEMBERED) this.#numbers.clear();
    const events = eventsOf(trace);
    let prefix = 0;
    let length = 0;
    return cuts.filter((cut) => {
      for (; length < cut.effects + cut.marks; length++)
        prefix = this.#numberOf(`${prefix} ${describe(events.next().value as TraceEvent)}`);
      const known = this.#count;
      const exit = cut.crash === 'none' && `${trace.stuck?.text} ${trace.exitedCleanly}`;
      return this.#numberOf(`${prefix} ${cut.crash} ${exit} ${restartAfter({ trace, cut })}`) > known;
    });
  }

  #numberOf(key: string): number {
    const number = this.#numbers.get(key) ?? ++this.#count;
    this.#numbers.set(key, number);
    return number;
  }
}

function describe(event: TraceEvent): string {
  if (isEffect(event)) return describeEffect(event);
  return `${event.type} ${'operation' in event ? event.operation : ''}`;
}

function describeEffect(effect: Effect): string {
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
