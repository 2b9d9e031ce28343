import type { Choose } from '../choose.ts';
import type { CallFailure, FallibleCall, IoFault } from '../disk/injector.ts';
import { matcher } from '../fault-classes.ts';
import type { FaultMenu } from './fault-menu.ts';

export type { IoFault };

type Need = 'data' | 'names' | 'overwrites';

function needOf({ call, grows }: FallibleCall): Need {
  if (!grows) return 'overwrites';
  return call === 'write' ? 'data' : 'names';
}

/** A full disk frees up after this many refusals, so that a subject which retries for ever gets through. */
export const MOST_REFUSALS = 1000;

/** A file is busy for so long: past a few quick retries, and not past a patient one. */
const MOMENT_MS = 1000;

/** Offers each call of one boot its possible faults, until one is picked. */
export class IoFaults {
  readonly #menu: FaultMenu;
  readonly #pick: (options: readonly IoFault[], call: FallibleCall) => IoFault | undefined;
  /** For each of the menu's aims. */
  readonly #matchers: readonly ((call: string, path: string) => boolean)[];
  #struck: IoFault | undefined;
  /** The options that differ from it only in how long the disk stays full, and would have gone the same so far. */
  #twins: readonly IoFault[] = [];
  /** How many later calls it has made fail. */
  #refusals = 0;
  #isOperationOver = false;
  #busy: (FallibleCall & { readonly until: number }) | undefined;
  readonly #clock: () => number;
  readonly #choose: Choose;
  readonly #isRefused: Partial<Record<Need, boolean>> = { data: true };

  constructor(
    menu: FaultMenu,
    choose: Choose,
    pick: (options: readonly IoFault[], call: FallibleCall) => IoFault | undefined,
    clock: () => number,
  ) {
    this.#clock = clock;
    this.#menu = menu;
    this.#choose = choose;
    this.#pick = pick;
    this.#matchers = menu.aims.map(matcher);
  }

  operationBegins(): void {
    if (this.#struck) this.#isOperationOver = true;
  }

  get twins(): readonly IoFault[] {
    return this.#twins;
  }

  inject(call: FallibleCall): CallFailure | undefined {
    if (this.#busy) return this.#isStillBusy(call) ? { type: 'error', code: 'EPERM' } : undefined;
    const struck = this.#struck;
    if (struck) return this.#refuses(struck, call) ? { type: 'error', code: struck.code ?? 'ENOSPC' } : undefined;
    const { reach } = call;
    const all = this.#menu.optionsFor(call, this.#matchers);
    const options = reach ? all.filter((option) => option.fault === 'lost-flush' || reach(option)) : all;
    this.#struck = options.length > 0 ? this.#pick(options, call) : undefined;
    if (!this.#struck) return undefined;

    const picked = this.#struck;
    const { fault, code = fault === 'enospc' ? 'ENOSPC' : 'EIO', written, lasts, reverts } = picked;
    if (fault === 'lost-flush') return { type: 'dropped' };
    if (lasts === 'moment') this.#busy = { ...call, until: this.#clock() + MOMENT_MS };
    if (fault === 'eio')
      return { type: 'error', code, reverts, tellsAll: this.#menu.rules['failed-fsync-tells-all'], picked };
    this.#isRefused[needOf(call)] = true;
    this.#twins = options.filter(
      (it) => it !== picked && it.fault === fault && it.code === picked.code && it.written === written,
    );
    return written === undefined ? { type: 'error', code, picked } : { type: 'short', written, picked };
  }

  #isStillBusy({ call, path }: FallibleCall): boolean {
    const busy = this.#busy;
    if (!busy) return false;
    return busy.call === call && busy.path === path && this.#clock() < busy.until && this.#refusals++ < MOST_REFUSALS;
  }

  /** With no room for data there may still be room for names, and a call that works can be what does the harm. */
  #refuses(struck: IoFault, call: FallibleCall): boolean {
    if (struck.fault !== 'enospc' || !this.#menu.needsSpace(call)) return false;
    const isFull = this.#keepsDiskFull(struck, call);
    if (this.#twins.length > 0) this.#twins = this.#twins.filter((twin) => this.#keepsDiskFull(twin, call) === isFull);
    if (!isFull) return false;
    const isRefused = (this.#isRefused[needOf(call)] ??= this.#choose(2, 'space') === 1);
    if (isRefused) this.#refusals++;
    return isRefused;
  }

  #keepsDiskFull({ lasts, written }: IoFault, { call }: FallibleCall): boolean {
    // libuv retries a short write once, and must fail for JavaScript to get the short count.
    if (lasts === 'call') return written !== undefined && this.#refusals === 0;
    // A loop that writes the rest then gets the error, and what the subject tries after that works.
    if (lasts === 'rest') return this.#refusals < 2 && call === 'write' && !this.#isOperationOver;
    return this.#refusals < MOST_REFUSALS && !(lasts === 'operation' && this.#isOperationOver);
  }
}
