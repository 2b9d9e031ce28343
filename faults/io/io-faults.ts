import type { Choose } from '../choose.ts';
import { tearPoints } from '../crash/sizes.ts';
import { isWriting, type CallFailure, type FallibleCall, type IoFault } from '../disk/injector.ts';
import { PAGE } from '../disk/view.ts';
import { IO_FAULTS, matcher, type AimedFault } from '../fault-classes.ts';
import type { Rules } from '../profiles.ts';

export type { IoFault };

type Need = 'data' | 'names' | 'overwrites';

function needOf({ call, grows }: FallibleCall): Need {
  if (!grows) return 'overwrites';
  return call === 'write' ? 'data' : 'names';
}

/** What `eio` strikes unless it is aimed at a call. */
const FAIL_UNAIMED: readonly FallibleCall['call'][] = ['write', 'rename', 'fsync', 'open', 'read', 'readdir'];

const DURATIONS = ['boot', 'operation', 'call'] as const;

/** A full disk frees up after this many refusals, so that a subject which retries for ever gets through. */
const MOST_REFUSALS = 1000;

/** On Windows a scanner opens a file that has just changed, and until it lets go the name cannot change. */
const BUSY: readonly IoFault[] = [
  { fault: 'eio', code: 'EPERM' },
  { fault: 'eio', code: 'EBUSY' },
  { fault: 'eio', code: 'EPERM', lasts: 'moment' },
];
/** It outlasts a few quick retries, and not a patient one. */
const MOMENT_MS = 1000;

/** Offers each call of one boot its possible faults, until one is picked. */
export class IoFaults {
  readonly #rules: Rules;
  readonly #pick: (options: readonly IoFault[], call: FallibleCall) => IoFault | undefined;
  readonly #aims: readonly { aim: AimedFault; matches: (call: string, path: string) => boolean }[];
  #struck: IoFault | undefined;
  #refusalsLeft = 0;
  #busy: (FallibleCall & { readonly until: number }) | undefined;
  readonly #clock: () => number;
  readonly #choose: Choose;
  readonly #isRefused: Partial<Record<Need, boolean>> = { data: true };

  constructor(
    faults: readonly AimedFault[],
    rules: Rules,
    choose: Choose,
    pick: (options: readonly IoFault[], call: FallibleCall) => IoFault | undefined,
    clock: () => number,
  ) {
    this.#clock = clock;
    this.#rules = rules;
    this.#choose = choose;
    this.#pick = pick;
    this.#aims = faults.filter(({ fault }) => IO_FAULTS.includes(fault)).map((aim) => ({ aim, matches: matcher(aim) }));
  }

  operationBegins(): void {
    if (this.#struck?.lasts === 'operation') this.#refusalsLeft = 0;
  }

  inject(call: FallibleCall): CallFailure | undefined {
    if (this.#busy) return this.#isStillBusy(call) ? { type: 'error', code: 'EPERM' } : undefined;
    if (this.#struck) return this.#refuses(call) ? { type: 'error', code: this.#struck.code ?? 'ENOSPC' } : undefined;
    const options = this.#optionsFor(call).filter(
      (option) => option.fault === 'lost-flush' || (call.reach?.(option) ?? true),
    );
    this.#struck = options.length > 0 ? this.#pick(options, call) : undefined;
    if (!this.#struck) return undefined;

    const picked = this.#struck;
    const { fault, code = fault === 'enospc' ? 'ENOSPC' : 'EIO', written, lasts, reverts } = picked;
    if (fault === 'lost-flush') return { type: 'dropped' };
    if (lasts === 'moment') {
      this.#busy = { ...call, until: this.#clock() + MOMENT_MS };
      this.#refusalsLeft = MOST_REFUSALS;
    }
    if (fault === 'eio') return { type: 'error', code, reverts, picked };
    this.#isRefused[needOf(call)] = true;
    // libuv retries a short write once, and must fail for JavaScript to get the short count.
    this.#refusalsLeft = lasts !== 'call' ? MOST_REFUSALS : written === undefined ? 0 : 1;
    return written === undefined ? { type: 'error', code, picked } : { type: 'short', written, picked };
  }

  #isStillBusy({ call, path }: FallibleCall): boolean {
    const busy = this.#busy;
    if (!busy) return false;
    return busy.call === call && busy.path === path && this.#clock() < busy.until && this.#refusalsLeft-- > 0;
  }

  /** With no room for data there may still be room for names, and a call that works can be what does the harm. */
  #refuses(call: FallibleCall): boolean {
    if (this.#refusalsLeft === 0 || !this.#needsSpace(call)) return false;
    const isRefused = (this.#isRefused[needOf(call)] ??= this.#choose(2, 'space') === 1);
    if (isRefused) this.#refusalsLeft--;
    return isRefused;
  }

  #optionsFor(attempt: FallibleCall): IoFault[] {
    // Every aim sees every call that it counts, since each keeps its own count.
    const counts = ({ call, nth }: AimedFault): boolean =>
      isWriting(attempt) || call !== undefined || nth === undefined;
    const aimed = this.#aims.filter(({ aim, matches }) => counts(aim) && matches(attempt.call, attempt.path));
    const aimsOf = (fault: IoFault['fault']): AimedFault[] =>
      aimed.map(({ aim }) => aim).filter((it) => it.fault === fault);
    const options = [
      ...aimsOf('enospc').flatMap((aim) => this.#fullDisks(attempt, aim)),
      ...aimsOf('eio').flatMap((aim) => this.#errors(attempt, aim)),
      ...aimsOf('lost-flush').flatMap((): IoFault[] => (attempt.call === 'fsync' ? [{ fault: 'lost-flush' }] : [])),
    ];
    const distinct = aimed.length > 1 ? [...new Map(options.map((it) => [JSON.stringify(it), it])).values()] : options;
    return isWriting(attempt) ? distinct : distinct.map((option) => ({ ...option, strikes: attempt.call }));
  }

  #fullDisks(attempt: FallibleCall, { code }: AimedFault): IoFault[] {
    if (!this.#needsSpace(attempt)) return [];
    return DURATIONS.flatMap((lasts): IoFault[] => {
      const full = { fault: 'enospc', lasts, ...(code && { code }) } as const;
      return [full, ...this.#shortLengths(attempt).map((written) => ({ ...full, written }))];
    });
  }

  #errors({ call, dirty }: FallibleCall, aim: AimedFault): IoFault[] {
    const error = { fault: 'eio', ...(aim.code && { code: aim.code }) } as const;
    const options: IoFault[] = [];
    if (aim.call !== undefined || FAIL_UNAIMED.includes(call)) {
      if (!dirty || !this.#rules['failed-fsync-reverts']) options.push(error);
      if (dirty && !this.#rules['failed-fsync-keeps-cache']) options.push({ ...error, reverts: true });
    }
    if (aim.code) return options;
    if (call === 'open') options.push({ fault: 'eio', code: 'EMFILE' });
    if (this.#rules['busy-files'] && (call === 'rename' || call === 'unlink')) options.push(...BUSY);
    return options;
  }

  #needsSpace(attempt: FallibleCall): boolean {
    return (
      isWriting(attempt) && attempt.call !== 'fsync' && (attempt.grows || !this.#rules['overwrites-need-no-space'])
    );
  }

  /** A write stops at its first or last page boundary, at its first or last hole or, in new bytes under `posix`, at a tear point. */
  #shortLengths({ write }: FallibleCall): number[] {
    if (!write) return [];
    const { offset, length, size, holes = [] } = write;
    const end = offset + length;
    const newFrom = Math.max(offset, size);
    const from = this.#rules['overwrites-need-no-space'] ? Math.max(offset + 1, size) : offset + 1;
    const stops = [Math.ceil(from / PAGE) * PAGE, Math.floor((end - 1) / PAGE) * PAGE];
    if (!this.#rules['whole-pages']) stops.push(...tearPoints(newFrom, end));
    const reached = stops.filter((stop) => stop >= from && stop < end);
    const laterHoles = holes.filter((hole) => hole > offset);
    return [...new Set([...reached, ...laterHoles.slice(0, 1), ...laterHoles.slice(-1)])].map((stop) => stop - offset);
  }
}
