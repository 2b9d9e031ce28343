const EPOCH = Date.UTC(2030, 0, 1);
const MINUTE = 60_000;
const OPERATION_GAP = 10;

/** When boot `number` starts: on a whole minute, and after everything that the disk has seen. */
export function bootTime(number: number, diskStartsAfter: number): number {
  return Math.max(EPOCH + number * MINUTE, (Math.floor(diskStartsAfter / MINUTE) + 1) * MINUTE);
}

/** The time of one boot, in milliseconds. It only moves forward. */
export class Clock {
  readonly origin: number;
  elapsed = 0;
  /** When the latest operation began. */
  operationBegan = 0;
  wasRead = false;
  /** Since the latest operation began. */
  readings = 0;
  #reservedUntil = 0;

  constructor(origin: number) {
    this.origin = origin;
  }

  get wall(): number {
    return this.origin + this.elapsed;
  }

  /** Time since boot. A reading takes a microsecond, and longer as they mount up, so that a busy-wait ends soon. */
  read(): number {
    this.wasRead = true;
    this.elapsed += Math.min(1, (1 + (this.readings++ >> 10)) / 1024);
    return this.elapsed;
  }

  readDate(): number {
    return this.origin + Math.floor(this.read());
  }

  advanceTo(elapsed: number): void {
    if (elapsed > this.elapsed) this.elapsed = elapsed;
  }

  /** Gives an operation a time of its own, which does not depend on how often earlier ones read the clock. One that comes out of turn gets the next. */
  beginOperation(index: number, origin: number): void {
    this.readings = 0;
    const earliest = this.elapsed < this.#reservedUntil ? this.elapsed : this.#nextGap;
    this.advanceTo(Math.max(earliest, origin - this.origin + (index + 1) * OPERATION_GAP));
    this.operationBegan = this.elapsed;
    this.#reservedUntil = 0;
  }

  /** Moves on now for an operation that is held back. Calls then have the same times whenever it begins, and share their cuts. */
  reserveOperation(): void {
    this.advanceTo(this.#nextGap);
    this.#reservedUntil = this.#nextGap;
  }

  get #nextGap(): number {
    return (Math.floor(this.elapsed / OPERATION_GAP) + 1) * OPERATION_GAP;
  }
}
