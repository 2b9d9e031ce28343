import type { Choose } from '../choose.ts';
import type { NameChange, NameIndex, SlotVersion } from '../disk/name-index.ts';
import { lastBefore } from '../disk/versions.ts';
import type { Rules } from '../profiles.ts';

type Side = SlotVersion['side'];

/** Decides which name changes before a power cut reached the disk. */
export interface SurvivingNames {
  kept(change: NameChange, side: Side, choose: Choose): boolean;
  copy(): SurvivingNames;
}

export function survivingNames(names: NameIndex, cut: number, rules: Rules): SurvivingNames {
  if (!rules['ordered-names']) return new IndependentNames(cut, rules, new Map());
  const flushed = lastBefore(names.prefixes, cut);
  const byOwner = rules['fsync-keeps-name'] ? (flushed?.byOwner ?? 0) : 0;
  const byFile = rules['fsync-keeps-renames'] ? (flushed?.byFile ?? 0) : 0;
  const kept = Math.max(flushed?.byDirectory ?? 0, byOwner, byFile);
  const ordered = new OrderedNames(kept, Infinity);
  return names.hasTemporary ? onTwoDevices(ordered, new IndependentNames(cut, rules, new Map())) : ordered;
}

/** No order holds between devices, and the profile promises none within the temporary one. */
function onTwoDevices(main: SurvivingNames, temporary: SurvivingNames): SurvivingNames {
  return {
    kept: (change, side, choose) => (change.effect.inode.isTemporary ? temporary : main).kept(change, side, choose),
    copy: () => onTwoDevices(main.copy(), temporary.copy()),
  };
}

/** A prefix survives, so all that is known is a range for its length. */
class OrderedNames implements SurvivingNames {
  #keptBelow: number;
  #lostFrom: number;

  constructor(keptBelow: number, lostFrom: number) {
    this.#keptBelow = keptBelow;
    this.#lostFrom = lostFrom;
  }

  kept({ ordinal }: NameChange, side: Side, choose: Choose): boolean {
    if (ordinal >= this.#keptBelow && ordinal < this.#lostFrom) {
      if (choose(2, side) === 0) this.#keptBelow = ordinal + 1;
      else this.#lostFrom = ordinal;
    }
    return ordinal < this.#keptBelow;
  }

  copy(): SurvivingNames {
    return new OrderedNames(this.#keptBelow, this.#lostFrom);
  }
}

/** Each change survives or not by itself. Across directories a rename's new name can survive alone. */
class IndependentNames implements SurvivingNames {
  readonly #cut: number;
  readonly #rules: Rules;
  /** By twice the ordinal, plus one for the old name of a rename across directories. */
  readonly #decided: Map<number, boolean>;

  constructor(cut: number, rules: Rules, decided: Map<number, boolean>) {
    this.#cut = cut;
    this.#rules = rules;
    this.#decided = decided;
  }

  kept(change: NameChange, side: Side, choose: Choose): boolean {
    const { added, removed, exchanged } = change.effect;
    const main = change.ordinal * 2;
    const isSecondHalf = side === 'removed' && added && added.directory.id !== removed?.directory.id && !exchanged;
    if ((isSecondHalf ? change.removedFlushedAt : change.addedFlushedAt) < this.#cut) return true;
    if (this.#rules['fsync-keeps-renames'] && change.fileFlushedAt < this.#cut) return true;
    if (this.#rules['fsync-keeps-name'] && !isSecondHalf && change.ownerFlushedAt < this.#cut) return true;
    if (isSecondHalf && this.#decided.get(main) === false) return false;
    const key = isSecondHalf ? main + 1 : main;
    let kept = this.#decided.get(key);
    if (kept === undefined) {
      kept = choose(2, side) === 0;
      this.#decided.set(key, kept);
      if (isSecondHalf && kept) this.#decided.set(main, true);
    }
    return kept;
  }

  copy(): SurvivingNames {
    return new IndependentNames(this.#cut, this.#rules, new Map(this.#decided));
  }
}
