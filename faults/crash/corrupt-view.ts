import type { Choose } from '../choose.ts';
import { isHole, type SparseView } from '../disk/holes.ts';
import { PAGE, type Attribute, type Inode, type View } from '../disk/view.ts';
import { randomStream } from '../../base/random.ts';
import { forked, type CrashView } from './crash-view.ts';

export interface Corruption {
  readonly file: Inode;
  readonly offset: number;
  /** The bits that flip. */
  readonly mask: number;
}

const PLACES_PER_PAGE = 256;
/** Of a longer page, this many bytes at each end are always tried: headers and checksums lie there. */
const EDGE = 64;

/** A disk on which one stored byte, among those that are read, has changed. */
export class CorruptView implements CrashView, SparseView {
  readonly base: View;
  corruption: Corruption | undefined;
  readonly #seed: number;
  readonly #choose: Choose;
  #spared = new Set<string>();

  constructor(base: View, seed: number, choose: Choose) {
    this.base = base;
    this.#seed = seed;
    this.#choose = choose;
  }

  fork(choose: Choose): CorruptView {
    const fork = new CorruptView(forked(this.base, choose), this.#seed, choose);
    fork.corruption = this.corruption;
    fork.#spared = new Set(this.#spared);
    return fork;
  }

  read(file: Inode, offset: number, length: number): Buffer {
    const bytes = this.base.read(file, offset, length);
    for (let page = Math.floor(offset / PAGE); !this.corruption && page * PAGE < offset + length; page++) {
      this.#offer(file, page);
    }
    const { corruption } = this;
    if (corruption?.file.id !== file.id || corruption.offset < offset || corruption.offset >= offset + length)
      return bytes;
    const changed = Buffer.from(bytes);
    const at = corruption.offset - offset;
    changed[at] = bytes.readUInt8(at) ^ corruption.mask;
    return changed;
  }

  /** Every byte of a short page; of a longer one its ends, and some drawn from the seed. Each changes in two ways. */
  #offer(file: Inode, page: number): void {
    const key = `${file.id}/${page}`;
    if (this.#spared.has(key)) return;
    const length = Math.min(PAGE, this.base.size(file) - page * PAGE);
    const places = Math.min(length, PLACES_PER_PAGE);
    const pick = this.#choose(1 + 2 * places, 'corruption') - 1;
    if (pick < 0) {
      this.#spared.add(key);
      return;
    }
    const random = randomStream(this.#seed, 'corruption', key, pick);
    const place = pick % places;
    let within = place < EDGE ? place : length - places + place;
    if (places < length && place >= EDGE && place < places - EDGE) within = Math.floor(random() * length);
    // The lowest bit turns a digit or letter into another, which no parser notices.
    const mask = pick < places ? 1 : 2 << Math.floor(random() * 7);
    this.corruption = { file, offset: page * PAGE + within, mask };
  }

  lookup(directory: Inode, name: string): Inode | undefined {
    return this.base.lookup(directory, name);
  }

  list(directory: Inode, folded?: string): readonly string[] {
    return this.base.list(directory, folded);
  }

  size(file: Inode): number {
    return this.base.size(file);
  }

  attribute(inode: Inode, key: Attribute): number {
    return this.base.attribute(inode, key);
  }

  isHole(file: Inode, page: number): boolean {
    return isHole(this.base, file, page);
  }

  links(file: Inode): number {
    return this.base.links(file);
  }
}
