import { present } from '../../base/invariant.ts';
import type { Choose, Topic } from '../choose.ts';
import type { FileRecord } from '../disk/file-record.ts';
import { LogView } from '../disk/log-view.ts';
import type { Log } from '../disk/log.ts';
import type { NameChange, SlotVersion } from '../disk/name-index.ts';
import { lastBefore } from '../disk/versions.ts';
import type { Attribute, Inode, View } from '../disk/view.ts';
import type { Rules } from '../profiles.ts';
import { forked, type CrashView } from './crash-view.ts';
import { possibleSizes } from './sizes.ts';
import { SurvivingData } from './surviving-data.ts';
import { survivingNames, type SurvivingNames } from './surviving-names.ts';

/**
 * The disk after a power cut. What was flushed is there. Of the rest, each name change is kept or lost; a file has any
 * size that it has had since its last flush, or one between; and each block, whatever the size, is any version that it
 * has had since then. The profile's guarantees take some of these outcomes away.
 */
export class PowerView extends LogView implements CrashView {
  /** The name changes and files of which something was decided to be lost. One may stand twice. */
  losses: (NameChange | FileRecord)[] = [];
  readonly #rules: Rules;
  readonly #choose: Choose;
  #names: SurvivingNames;
  #sizes: Map<FileRecord, number> | undefined;
  #data: Map<FileRecord, SurvivingData> | undefined;

  constructor(base: View, log: Log, cut: number, rules: Rules, choose: Choose) {
    super(base, log, cut);
    this.#rules = rules;
    this.#choose = choose;
    this.#names = survivingNames(log.names, cut, rules);
  }

  fork(choose: Choose): PowerView {
    const fork = new PowerView(forked(this.base, choose), this.log, this.cut, this.#rules, choose);
    fork.losses = [...this.losses];
    fork.#names = this.#names.copy();
    fork.#sizes = this.#sizes && new Map(this.#sizes);
    fork.#data = this.#data && new Map(Array.from(this.#data, ([record, data]) => [record, data.copy()]));
    return fork;
  }

  override attribute(inode: Inode, key: Attribute): number {
    return super.attribute(inode, key) + (key === 'powerCuts' ? 1 : 0);
  }

  kept(change: NameChange, side: SlotVersion['side']): boolean {
    const kept = this.#names.kept(change, side, this.#choose);
    if (!kept) this.losses.push(change);
    return kept;
  }

  protected override resolve(
    directory: Inode,
    name: string,
    versions: readonly SlotVersion[],
    last: number,
  ): Inode | undefined {
    // A rename removes its old name only if that name holds the renamed file.
    let movedAway: number[] | undefined;
    let index = last;
    for (; index >= 0; index--) {
      const { change, side, inode } = present(versions[index], 'the index is that of a version');
      if (!this.kept(change, side)) continue;
      if (inode || !change.effect.added) break;
      (movedAway ??= []).push(change.effect.inode.id);
    }
    const found = super.resolve(directory, name, versions, index);
    return found && movedAway?.includes(found.id) ? undefined : found;
  }

  protected override sizeOf(record: FileRecord): number {
    const flushed = record.durableSizeCut(this.cut);
    if ((lastBefore(record.sizes, this.cut)?.at ?? -1) < flushed) return record.sizeAt(this.cut);
    let size = this.#sizes?.get(record);
    if (size === undefined) {
      const sizes = possibleSizes(record, this.#sizeFloor(record, flushed), this.cut, this.#rules['whole-pages']);
      const choice = sizes.length > 1 ? this.#chooseFor(record, sizes.length, 'size') : 0;
      size = present(sizes[choice], 'a choice is one of its options');
      (this.#sizes ??= new Map()).set(record, size);
    }
    return size;
  }

  protected override bytesOf(record: FileRecord, offset: number, length: number): Buffer {
    if (record.isClean(this.cut)) return super.bytesOf(record, offset, length);
    let data = this.#data?.get(record);
    if (!data) (this.#data ??= new Map()).set(record, (data = new SurvivingData(record, this.cut, this.#rules)));
    return data.read(this.base, offset, length, (options, topic) => this.#chooseFor(record, options, topic));
  }

  /** A page whose write is in doubt has its block, unless a read has found that write lost. */
  protected override isHoleIn(record: FileRecord, page: number): boolean {
    const cuts = this.#data?.get(record)?.cutsLeftFor(page) ?? [[this.cut]];
    return cuts.every((ofBlock) => ofBlock.some((cut) => record.isHole(this.base, cut, page)));
  }

  #chooseFor(record: FileRecord, options: number, topic: Topic): number {
    const choice = this.#choose(options, topic);
    if (choice > 0) this.losses.push(record);
    return choice;
  }

  #sizeFloor(record: FileRecord, flushed: number): number {
    // ext4 flushes only blocks whose allocation it had put off.
    if (!this.#rules['replace-keeps-size'] || this.log.preallocated?.has(record.inode.id)) return flushed;
    const replacement = this.log.names.changesOf.get(record.inode.id)?.findLast((change) => {
      const { inode, replaced, exchanged } = change.effect;
      const replaces = replaced && !exchanged && inode.id === record.inode.id;
      return replaces && change.at >= flushed && change.at < this.cut && this.kept(change, 'added');
    });
    return replacement?.at ?? flushed;
  }
}
