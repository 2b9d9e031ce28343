import { tearPoints } from '../crash/sizes.ts';
import { isWriting, type FallibleCall, type IoFault } from '../disk/injector.ts';
import { PAGE } from '../disk/view.ts';
import { IO_FAULTS, type AimedFault } from '../fault-classes.ts';
import type { Rules } from '../profiles.ts';

/** What `eio` strikes unless it is aimed at a call. */
const FAIL_UNAIMED: readonly FallibleCall['call'][] = ['write', 'rename', 'fsync', 'open', 'read', 'readdir'];

const DURATIONS = ['boot', 'operation', 'call', 'rest'] as const;

/** On Windows a scanner opens a file that has just changed, and until it lets go the name cannot change. */
const BUSY: readonly IoFault[] = [
  { fault: 'eio', code: 'EPERM' },
  { fault: 'eio', code: 'EBUSY' },
  { fault: 'eio', code: 'EPERM', lasts: 'moment' },
];

const MOST_REMEMBERED = 10_000;

/** The ways in which each call can go wrong, under some aims and one profile. */
export class FaultMenu {
  readonly aims: readonly AimedFault[];
  readonly rules: Rules;
  /** Boot after boot makes the same calls. */
  readonly #known = new Map<string, readonly IoFault[]>();

  constructor(faults: readonly AimedFault[], rules: Rules) {
    this.aims = faults.filter(({ fault }) => IO_FAULTS.includes(fault));
    this.rules = rules;
  }

  /** `matchers` say of each aim whether it is aimed at this call. */
  optionsFor(
    attempt: FallibleCall,
    matchers: readonly ((call: string, path: string) => boolean)[],
  ): readonly IoFault[] {
    const { call, path, grows, dirty, write } = attempt;
    // Every aim sees every call that it counts, since each keeps its own count.
    const counts = (aim: AimedFault): boolean => isWriting(attempt) || aim.call !== undefined || aim.nth === undefined;
    const hits = this.aims.map((aim, at) => counts(aim) && matchers[at]?.(call, path));
    const extent = write && `${write.offset} ${write.length} ${write.size} ${write.holes?.join()}`;
    const key = `${hits.join()} ${call} ${grows} ${dirty} ${extent}`;
    const known = this.#known.get(key);
    if (known) return known;
    const options = this.#listed(
      attempt,
      this.aims.filter((_, at) => hits[at]),
    );
    if (this.#known.size < MOST_REMEMBERED) this.#known.set(key, options);
    return options;
  }

  #listed(attempt: FallibleCall, aimed: readonly AimedFault[]): IoFault[] {
    const aimsOf = (fault: IoFault['fault']): AimedFault[] => aimed.filter((aim) => aim.fault === fault);
    const options = [
      ...aimsOf('enospc').flatMap((aim) => this.#fullDisks(attempt, aim)),
      ...aimsOf('eio').flatMap((aim) => this.#errors(attempt, aim)),
      ...aimsOf('lost-flush').flatMap((): IoFault[] => (attempt.call === 'fsync' ? [{ fault: 'lost-flush' }] : [])),
    ];
    const distinct = aimed.length > 1 ? [...new Map(options.map((it) => [JSON.stringify(it), it])).values()] : options;
    return isWriting(attempt) ? distinct : distinct.map((option) => ({ ...option, strikes: attempt.call }));
  }

  #fullDisks(attempt: FallibleCall, { code }: AimedFault): IoFault[] {
    if (!this.needsSpace(attempt)) return [];
    return DURATIONS.flatMap((lasts): IoFault[] => {
      const full = { fault: 'enospc', lasts, ...(code && { code }) } as const;
      const short = this.#shortLengths(attempt).map((written) => ({ ...full, written }));
      return lasts === 'rest' ? short : [full, ...short];
    });
  }

  #errors({ call, dirty }: FallibleCall, aim: AimedFault): IoFault[] {
    const error = { fault: 'eio', ...(aim.code && { code: aim.code }) } as const;
    const options: IoFault[] = [];
    if (aim.call !== undefined || FAIL_UNAIMED.includes(call)) {
      if (!dirty || !this.rules['failed-fsync-reverts']) options.push(error);
      if (dirty && !this.rules['failed-fsync-keeps-cache']) options.push({ ...error, reverts: true });
    }
    if (aim.code) return options;
    if (call === 'open') options.push({ fault: 'eio', code: 'EMFILE' });
    if (this.rules['busy-files'] && (call === 'rename' || call === 'unlink')) options.push(...BUSY);
    return options;
  }

  needsSpace(attempt: FallibleCall): boolean {
    return isWriting(attempt) && attempt.call !== 'fsync' && (attempt.grows || !this.rules['overwrites-need-no-space']);
  }

  /** A write stops at its first or last page boundary, at its first or last hole or, in new bytes under `posix`, at a tear point. */
  #shortLengths({ write }: FallibleCall): number[] {
    if (!write) return [];
    const { offset, length, size, holes = [] } = write;
    const end = offset + length;
    const newFrom = Math.max(offset, size);
    const from = this.rules['overwrites-need-no-space'] ? Math.max(offset + 1, size) : offset + 1;
    const stops = [Math.ceil(from / PAGE) * PAGE, Math.floor((end - 1) / PAGE) * PAGE];
    if (!this.rules['whole-pages']) stops.push(...tearPoints(newFrom, end));
    const reached = stops.filter((stop) => stop >= from && stop < end);
    const laterHoles = holes.filter((hole) => hole > offset);
    return [...new Set([...reached, ...laterHoles.slice(0, 1), ...laterHoles.slice(-1)])].map((stop) => stop - offset);
  }
}
