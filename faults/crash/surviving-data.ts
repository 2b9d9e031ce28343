import { invariant } from '../../base/invariant.ts';
import type { Choose } from '../choose.ts';
import type { FileRecord } from '../disk/file-record.ts';
import { between, lastBefore } from '../disk/versions.ts';
import { PAGE, type View } from '../disk/view.ts';
import type { Rules } from '../profiles.ts';

const SECTOR = 512;

/** What a stale block holds. It is not valid UTF-8, and as a length it is huge. */
const GARBAGE = 0xa5;

const STALE = -1;

/** The page as it stood at one cut, or `STALE`. */
interface BlockVersion {
  readonly cut: number;
  readonly bytes: Buffer;
}

/** Decides which version of each block of one file is on the disk after a power cut. */
export class SurvivingData {
  readonly #record: FileRecord;
  readonly #cut: number;
  readonly #rules: Rules;
  /** By block offset: the cuts whose version the block may still be. Reading part of a block only narrows them. */
  #remaining = new Map<number, readonly number[]>();
  #holdsGarbage: boolean | undefined;

  constructor(record: FileRecord, cut: number, rules: Rules) {
    this.#record = record;
    this.#cut = cut;
    this.#rules = rules;
  }

  copy(): SurvivingData {
    const copy = new SurvivingData(this.#record, this.#cut, this.#rules);
    copy.#remaining = new Map(this.#remaining);
    copy.#holdsGarbage = this.#holdsGarbage;
    return copy;
  }

  read(base: View, offset: number, length: number, choose: Choose): Buffer {
    const record = this.#record;
    const block = this.#rules['whole-pages'] ? PAGE : SECTOR;
    const result = Buffer.allocUnsafe(length);
    for (let start = offset; start < offset + length;) {
      const number = Math.floor(start / PAGE);
      const end = Math.min(offset + length, (number + 1) * PAGE);
      const candidates = this.#cutsOf(number).map((cut) => ({
        cut,
        bytes: record.read(base, cut, start, end - start),
      }));
      const only = candidates.length === 1 ? candidates[0] : undefined;
      if (only) result.set(only.bytes, start - offset);
      for (let from = start; !only && from < end;) {
        const blockStart = from - (from % block);
        const to = Math.min(end, blockStart + block);
        const versions = this.#withStale(candidates, blockStart, block);
        const { cut, bytes } = this.#decide(versions, blockStart, from - start, to - start, choose);
        if (cut === STALE && this.#fillsWithGarbage(choose)) result.fill(GARBAGE, from - offset, to - offset);
        else bytes.copy(result, from - offset, from - start, to - start);
        from = to;
      }
      start = end;
    }
    return result;
  }

  /** For each block of the page that a read has narrowed, the cuts whose version it may be. Nothing if none was. */
  cutsLeftFor(number: number): number[][] | undefined {
    const blocks = [...this.#remaining].filter(([start]) => Math.floor(start / PAGE) === number);
    return blocks.length === 0 ? undefined : blocks.map(([, cuts]) => cuts.filter((cut) => cut !== STALE));
  }

  /** One cut for each version that the page has had since it was last written out, the newest first. */
  #cutsOf(number: number): number[] {
    const record = this.#record;
    const floor = record.durableCut(number, this.#cut);
    const changes = [
      ...between(record.pages.get(number)?.versions ?? [], floor, this.#cut),
      ...between(record.gaps, floor, this.#cut).filter(
        ({ start, end }) => start < (number + 1) * PAGE && end > number * PAGE,
      ),
    ];
    return [...new Set(changes.map(({ at }) => at + 1))].sort((a, b) => b - a).concat(floor);
  }

  /**
   * Marks the versions in which a block that was written afterwards is not yet allocated. One that a truncation freed
   * keeps its version of zeros too: a later cut must allow all that an earlier one does.
   */
  #withStale(candidates: readonly BlockVersion[], blockStart: number, block: number): readonly BlockVersion[] {
    const page = this.#record.pages.get(Math.floor(blockStart / PAGE));
    if (!page || this.#rules['no-stale-blocks']) return candidates;
    const isAbsent = ({ cut }: BlockVersion): boolean => this.#record.sizeAt(cut) <= blockStart;
    const lastWritten = candidates.findIndex(({ cut }) =>
      lastBefore(page.versions, cut)?.pieces.some(({ start, end }) => start < blockStart + block && end > blockStart),
    );
    const absent = lastWritten < 0 ? undefined : candidates.slice(lastWritten).findLast(isAbsent);
    if (!absent) return candidates;
    const stale = { cut: STALE, bytes: absent.bytes };
    const firstPresent = candidates.findLastIndex((candidate) => !isAbsent(candidate));
    return absent === candidates.at(-1)
      ? [...candidates.slice(0, firstPresent + 1), stale]
      : candidates.toSpliced(-1, 0, stale);
  }

  /** Chooses among the versions that differ in the bytes being read. */
  #decide(all: readonly BlockVersion[], blockStart: number, from: number, to: number, choose: Choose): BlockVersion {
    const remaining = this.#remaining.get(blockStart);
    const groups = new Map<string, BlockVersion[]>();
    for (const candidate of remaining ? all.filter(({ cut }) => remaining.includes(cut)) : all) {
      const key = candidate.cut === STALE ? '' : candidate.bytes.toString('latin1', from, to);
      const group = groups.get(key);
      if (group) group.push(candidate);
      else groups.set(key, [candidate]);
    }
    const options = [...groups.values()];
    const isChoice = options.length !== 1;
    const chosen = options[isChoice ? choose(options.length, 'data') : 0];
    invariant(chosen?.[0], 'a block has a version left');
    if (isChoice)
      this.#remaining.set(
        blockStart,
        chosen.map(({ cut }) => cut),
      );
    return chosen[0];
  }

  #fillsWithGarbage(choose: Choose): boolean {
    return (this.#holdsGarbage ??= choose(2, 'fill') === 1);
  }
}
