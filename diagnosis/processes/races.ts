/** The ways in which processes get in each other's way. Each is named only if the turns show every call that it speaks of. */
import { nameOf, type Effect, type NameEffect } from '../../faults/disk/effects.ts';
import type { QuietCall } from '../../faults/group.ts';
import { isEffect } from '../../histories/execute/trace.ts';
import type { PlayedTurn } from './turns.ts';

export const RACE_REMEDIES = {
  'lost update':
    'Hold a lock from the read to the write, and read again once you hold it. Or compare-and-swap: publish each version under the next number with link(), and start over on EEXIST.',
  'lock broken':
    'A lock may change hands between a look at it and its removal. Never remove one by its name: take the next number in a series of locks, or let the kernel hold it, with flock.',
  'shared temporary file':
    'Put the pid or a random part in its name. If the new content rests on the old, hold a lock from the read to the write too.',
  'endless wait':
    'Take locks in one order in every process, and let a waiter take over from a holder that has died, or give up.',
  survivor:
    'A process that is running must cope with what a killed one leaves, as a new one does. Repair each time that you take the lock, and not only when opening.',
} as const;

export interface Race {
  readonly pattern: keyof typeof RACE_REMEDIES;
  readonly story: string;
  /** The file that it is about, and the line to look at. */
  readonly path: string;
  readonly site: string | undefined;
  /** If the pattern's own does not fit. */
  readonly remedy?: string;
}

/** An effect, and the turn in which it was made. */
interface Deed<Made extends Effect = Effect> {
  readonly at: number;
  readonly process: number;
  readonly effect: Made;
}

const LOOKS = new Set(['read', 'fstat', 'stat', 'lstat', 'access', 'readlink']);

export function raceIn(turns: readonly PlayedTurn[]): Race | undefined {
  const deeds = turns.flatMap(({ process, events }, at) =>
    events.filter(isEffect).map((effect) => ({ at, process, effect })),
  );
  return brokenLock(turns, deeds) ?? sharedTemporary(deeds) ?? lostUpdate(turns, deeds);
}

/** One process takes away a name that another made, and makes it anew, while the other goes on changing the disk. */
function brokenLock(turns: readonly PlayedTurn[], deeds: readonly Deed[]): Race | undefined {
  const namings = deeds.filter((deed): deed is Deed<NameEffect> => deed.effect.type === 'name');
  for (const { at, process, effect } of namings) {
    if (!effect.removed) continue;
    const { path, site } = effect;
    const claims = namings.filter((it) => it.effect.added && !it.effect.removed && it.effect.path === path);
    const claim = claims.findLast((it) => it.at < at && it.effect.inode.id === effect.inode.id);
    if (!claim || claim.process === process || !claims.some((it) => it.at > at && it.process !== claim.process))
      continue;
    const holder = claim.process;
    const isSameStep = (later: Deed): boolean =>
      !turns.slice(claim.at + 1, later.at + 1).some((turn) => turn.process === holder && turn.begins === 'apply');
    const goesOn = deeds.some((it) => it.at > at && it.process === holder && it.effect.path !== path && isSameStep(it));
    if (!goesOn) continue;
    const story = `${who(process)} removed ${path}${place(effect)}, which ${who(holder)} had made${place(claim.effect)} and still relied on`;
    return { pattern: 'lock broken', story, path, site };
  }
  return undefined;
}

/** Two processes write to one file, which then gets another name. */
function sharedTemporary(deeds: readonly Deed[]): Race | undefined {
  for (const { at, effect: moved } of deeds) {
    if (moved.type !== 'name' || !moved.to) continue;
    const uses = deeds.filter(
      ({ effect }) => isChange(effect) && effect.path === moved.path && effect.inode.id === moved.inode.id,
    );
    const [first] = uses;
    const second = uses.find(({ process }) => process !== first?.process);
    if (!first || !second || first.at > at || first.effect.call !== 'create') continue;
    const story = `${who(first.process)} and ${who(second.process)} both used ${moved.path}${place(second.effect)} for their new ${moved.to}`;
    return { pattern: 'shared temporary file', story, path: moved.path, site: second.effect.site };
  }
  return undefined;
}

/** A process looks at a file, another changes it, and the first then changes it without having read that. */
function lostUpdate(turns: readonly PlayedTurn[], deeds: readonly Deed[]): Race | undefined {
  const changes = deeds.filter(({ effect }) => isChange(effect) && (effect.type !== 'name' || effect.to));
  for (const { at, process, effect } of changes) {
    if (effect.type === 'write' && effect.offset >= effect.sizeBefore) continue;
    const path = nameOf(effect);
    const look = lastLook(turns.slice(0, at), process, path);
    const other = changes.findLast((it) => it.process !== process && it.at < at && nameOf(it.effect) === path);
    // What a killed process left half done is no update.
    if (turns.some((turn) => turn.kills && turn.process === other?.process)) continue;
    if (!look || !other || other.at < (other.effect.type === 'name' ? look.openedAt : look.at)) continue;
    const story = `${who(process)} looked at ${path}${place(look.call)}, ${who(other.process)} changed it${place(other.effect)}, and ${who(process)} then wrote over that change${place(effect)}`;
    return { pattern: 'lost update', story, path, site: look.call.site };
  }
  return undefined;
}

/** A process's last read of a file or, if it has made none, its last look at whether it is there and how long it is. */
function lastLook(
  turns: readonly PlayedTurn[],
  process: number,
  path: string,
): { call: QuietCall; at: number; openedAt: number } | undefined {
  const last = (test: (call: QuietCall) => boolean, before = turns.length): number =>
    turns.findLastIndex((it, at) => at < before && it.process === process && it.call?.path === path && test(it.call));
  const read = last(({ call, error }) => call === 'read' || (call === 'open' && error === 'ENOENT'));
  const at = read >= 0 ? read : last(({ call }) => LOOKS.has(call));
  const call = turns[at]?.call;
  // A descriptor still leads to the file that it was opened on, whatever has taken its name since.
  const isByDescriptor = call?.call === 'read' || call?.call === 'fstat';
  return call && { call, at, openedAt: isByDescriptor ? last((it) => it.call === 'open', at) : at };
}

function isChange(effect: Effect): effect is Extract<Effect, { type: 'name' | 'write' | 'resize' }> {
  return effect.type === 'name' || effect.type === 'write' || effect.type === 'resize';
}

export function who(process: number): string {
  return `process ${process + 1}`;
}

export function place({ site }: { readonly site?: string | undefined }): string {
  return site ? ` (${site})` : '';
}
