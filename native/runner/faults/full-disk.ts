import { present } from '../../../base/invariant.ts';
import type { FallibleCall, IoFault } from '../../../faults/disk/injector.ts';
import { PAGE } from '../../../faults/disk/view.ts';
import { MOST_REFUSALS } from '../../../faults/io/io-faults.ts';
import type { Syscall } from '../../strace/parser.ts';
import type { Station } from '../children.ts';
import type { BootNeeds } from '../host.ts';
import { stopsAfter } from '../launch.ts';
import type { RecordedCall } from '../recorder.ts';
import type { SmallDisk } from '../small-disk.ts';
import type { CallAddress, LiveFault, FaultProgress } from './live-fault.ts';

const REFUSALS: Partial<Record<NonNullable<IoFault['lasts']>, number>> = { call: 1, rest: 2 };

/**
 * How many free pages make a call fail, or stop after `written` bytes. Nothing, if no full tmpfs does that: it refuses
 * only a new page or a new file.
 */
export function roomFor({ call, grows, write }: FallibleCall, written = 0): number | undefined {
  if (!grows || call === 'rename') return undefined;
  if (!write) return 0;
  const { offset, size, holes = [] } = write;
  const isNew = (page: number): boolean => page * PAGE >= size || holes.includes(page * PAGE);
  const first = Math.floor(offset / PAGE);
  const refused = Math.floor((offset + written) / PAGE);
  if (!isNew(refused) || (written > 0 && (offset + written) % PAGE !== 0)) return undefined;
  return Array.from({ length: refused - first }, (_, index) => first + index).filter(isNew).length;
}

/** Really fills the disk just before a call, and keeps it full, for every thread and process. */
export class FullDisk implements LiveFault {
  readonly needs: BootNeeds = { liveFaults: true };
  readonly #address: CallAddress;
  readonly #room: number;
  readonly #refusesNames: boolean;
  readonly #lasts: IoFault['lasts'];
  #disk: SmallDisk | undefined;
  #state: 'waiting' | 'filled' | 'struck' | 'over' = 'waiting';
  #refusals = 0;

  constructor(address: CallAddress, attempt: FallibleCall, { written, lasts }: IoFault) {
    this.#address = address;
    this.#room = present(roomFor(attempt, written), 'only a fault within reach is picked');
    this.#refusesNames = !attempt.write;
    this.#lasts = lasts;
  }

  begin({ smallDisk }: Station): void {
    this.#disk = smallDisk;
  }

  played(call: Syscall): Syscall {
    // A fallocate that fails has changed nothing, and no effect tells of it.
    return call.error === 'ENOSPC' && call.name !== 'fallocate' ? { ...call, injected: true } : call;
  }

  afterCall(call: Syscall, made: readonly RecordedCall[], { changes }: FaultProgress): void {
    const { error } = call;
    if (!stopsAfter(call) && made.length === 0) return;
    if (this.#state === 'waiting' && stopsAfter(call) && changes === this.#address.changes) {
      this.#state = 'filled';
      this.#disk?.fill(this.#room, this.#refusesNames);
      return;
    }
    if (this.#state === 'filled' && made.length > 0) this.#state = 'struck';
    if (this.#state !== 'struck') return;
    if (error === 'ENOSPC') this.#refusals++;
    if (this.#refusals >= (REFUSALS[this.#lasts ?? 'call'] ?? MOST_REFUSALS)) this.end();
    // Somebody else takes what the subject frees.
    else this.#disk?.fill(0, this.#refusesNames);
  }

  operationBegins(): void {
    if (this.#state === 'struck' && this.#lasts !== 'boot') this.end();
  }

  end(): void {
    if (this.#state === 'filled' || this.#state === 'struck') this.#disk?.free();
    this.#state = 'over';
  }
}
