import type { Choose } from '../choose.ts';
import type { FileRecord } from '../disk/file-record.ts';
import { LogView } from '../disk/log-view.ts';
import type { Log } from '../disk/log.ts';
import { PAGE, type View } from '../disk/view.ts';
import { forked, type CrashView } from './crash-view.ts';

/**
 * The disk after the process ends and the machine stays up: the page cache survives. Only a page whose flush failed is
 * in doubt. It looks clean, so the kernel may have evicted it, and then what the disk holds comes back.
 */
export class KillView extends LogView implements CrashView {
  readonly #choose: Choose;
  #evicted: Map<string, boolean> | undefined;

  constructor(base: View, log: Log, cut: number, choose: Choose) {
    super(base, log, cut);
    this.#choose = choose;
  }

  fork(choose: Choose): KillView {
    const fork = new KillView(forked(this.base, choose), this.log, this.cut, choose);
    fork.#evicted = this.#evicted && new Map(this.#evicted);
    return fork;
  }

  protected override bytesOf(record: FileRecord, offset: number, length: number): Buffer {
    const cached = super.bytesOf(record, offset, length);
    if (!record.damaged) return cached;
    const result = Buffer.from(cached);
    for (let number = Math.floor(offset / PAGE); number * PAGE < offset + length; number++) {
      if (!record.isAbandoned(number, this.cut) || !this.#isEvicted(`${record.inode.id}/${number}`)) continue;
      const start = Math.max(offset, number * PAGE);
      const end = Math.min(offset + length, (number + 1) * PAGE);
      result.set(record.read(this.base, record.durableCut(number, this.cut), start, end - start), start - offset);
    }
    return result;
  }

  #isEvicted(page: string): boolean {
    let evicted = this.#evicted?.get(page);
    if (evicted === undefined) {
      evicted = this.#choose(2, 'data') === 1;
      (this.#evicted ??= new Map()).set(page, evicted);
    }
    return evicted;
  }
}
