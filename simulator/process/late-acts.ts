/**
 * A timer may count its firings, and compact only at every hundredth. No search could offer every number. So a boot lets
 * each timer fire on and on, and notes the firings at which it first makes some call on some file.
 */
import { unnumbered } from '../../base/numbering.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import type { LateAct } from '../../faults/machine.ts';
import { runReady } from './drive.ts';
import { DAY } from './idle.ts';
import type { Timeout } from './timer.ts';
import type { VirtualProcess } from './virtual-process.ts';

const MOST_FIRINGS = 1000;
const MOST_SERIES = 64;
/** A timer that writes at each firing is followed only until it has written so much. */
const MOST_WRITTEN = { effects: 20_000, bytes: 64 * 2 ** 20 };
/** Past so many for one call, the names are taken to be made up at each firing. */
const MOST_NAMES = 6;

type Call = Pick<Effect, 'call' | 'path'>;

/** The firings of one timer, or of timers that follow each other. */
class Series {
  readonly firstDue: number;
  firings = 0;
  /** Whether its first firing only looked at the clock. */
  goesByClock = false;
  readonly #namesByCall = new Map<string, Set<string>>();
  #effects = 0;
  #bytes = 0;

  constructor(firstDue: number) {
    this.firstDue = firstDue;
  }

  get isOver(): boolean {
    return this.firings >= MOST_FIRINGS || this.#effects >= MOST_WRITTEN.effects || this.#bytes >= MOST_WRITTEN.bytes;
  }

  /** Says whether the firing did something new. */
  note(made: readonly Effect[], attempted: readonly Call[]): boolean {
    this.firings++;
    this.#effects += made.length;
    for (const effect of made) if (effect.type === 'write') this.#bytes += effect.bytes.length;
    return [...made, ...attempted].filter((call) => this.#learn(call)).length > 0;
  }

  #learn({ call, path }: Call): boolean {
    const names = this.#namesByCall.get(call) ?? new Set<string>();
    const known = names.size;
    this.#namesByCall.set(call, known < MOST_NAMES ? names.add(unnumbered(path)) : names);
    return names.size > known;
  }
}

export async function findLateActs(process: VirtualProcess): Promise<LateAct[]> {
  const { loop, clock, disk } = process;
  await runReady(process);
  // The search waits for each of these as it is.
  const waiting = new Set(loop.timers.all.filter(({ repeats }) => !repeats));
  const all = new Map<string, Series>();
  const next = (): Timeout | undefined =>
    loop.timers.all.find((it) => it.due <= clock.elapsed + DAY && !it.isNodes && !all.get(it.series)?.isOver);
  // A call that only reads leaves no effect, but is offered a fault.
  const attempted: Call[] = [];
  disk.injector = (call): undefined => void attempted.push(call);

  const acts: LateAct[] = [];
  for (let timer = next(); timer && all.size < MOST_SERIES && mayGoOn(process); timer = next()) {
    const name = timer.series;
    const series = all.get(name) ?? new Series(timer.due);
    all.set(name, series);
    const [readings, before] = [clock.readings, disk.log.effects.length];
    loop.runNext(loop.takeTimer(timer));
    await runReady(process);
    const made = disk.log.effects.slice(before);
    const isNew = series.note(made, attempted.splice(0));
    const isReached = waiting.delete(timer) || series.firings <= (series.goesByClock ? 2 : 1);
    if (isNew && !isReached) acts.push({ series: name, firing: series.firings, firstDue: series.firstDue });

    // The search shows the next day to a timer that has only looked at the clock, and so reaches what it does then.
    const again = loop.timers.all.find((pending) => pending.series === name);
    if (again && series.firings === 1 && made.length === 0 && clock.readings > readings) {
      series.goesByClock = true;
      loop.timers.postpone(again, Math.floor(clock.elapsed) + DAY);
    }
  }
  for (const name of all.keys())
    if (!loop.timers.all.some(({ series }) => series === name)) (process.host.finiteSeries ??= new Set()).add(name);
  return acts;
}

/** What reaches the real world is not done a thousand times. */
function mayGoOn({ alive, loop, caveats }: VirtualProcess): boolean {
  return alive && !loop.hasHadHandles && !caveats.hasAny(['real-write', 'real-process']);
}
