/**
 * A timer may count its firings, and compact only at every hundredth. No search could offer every number. So one boot
 * lets each timer fire on and on, and notes the firings at which it first makes some new series of calls.
 */
import type { Effect } from '../../faults/disk/effects.ts';
import type { LateAct } from '../../faults/machine.ts';
import { runReady } from './drive.ts';
import { DAY } from './idle.ts';
import type { Timeout } from './timer.ts';
import type { VirtualProcess } from './virtual-process.ts';

const MOST_FIRINGS = 1000;
/** A timer that writes at each firing is followed only until it has written so much. */
const MOST_WRITTEN = { effects: 1000, bytes: 16 * 2 ** 20 };
const MOST_LINES = 16;
const MOST_ACTS = 3;

/** The timers of one line. */
interface Series {
  readonly firstDue: number;
  readonly shown: Set<string>;
  firings: number;
  effects: number;
  bytes: number;
  isOver: boolean;
  goesByClock?: true;
}

export async function findLateActs(process: VirtualProcess): Promise<LateAct[]> {
  const { loop, clock, disk, caveats } = process;
  const byLine = new Map<string, Series>();
  const acts: LateAct[] = [];
  const end = clock.elapsed + 2 * DAY;
  // What reaches the real world is not done a thousand times.
  const goesOn = (): boolean =>
    process.alive &&
    !loop.hasHadHandles &&
    !caveats.hasAny(['real-write', 'real-process']) &&
    byLine.size <= MOST_LINES;
  const next = (): Timeout | undefined =>
    loop.timers.all.find(({ due, line, isNodes }) => due <= end && !isNodes && !byLine.get(line)?.isOver);

  await runReady(process);
  for (let timer = next(); timer && acts.length < MOST_ACTS && goesOn(); timer = next()) {
    const { line, due } = timer;
    const series = byLine.get(line) ?? {
      firstDue: due,
      shown: new Set(),
      firings: 0,
      effects: 0,
      bytes: 0,
      isOver: false,
    };
    byLine.set(line, series);
    const [readings, before] = [clock.readings, disk.log.effects.length];
    loop.runNext(loop.takeTimer(timer));
    await runReady(process);
    const made = disk.log.effects.slice(before);
    if (noteFiring(series, made) && !(series.goesByClock && series.firings === 2))
      acts.push({ line, firing: series.firings, firstDue: series.firstDue });
    // The search shows the next day to a timer that has only looked at the clock. What it does then is no late act.
    const again = loop.timers.all.find((pending) => pending.line === line);
    if (again && series.firings === 1 && made.length === 0 && clock.readings > readings) {
      series.goesByClock = true;
      loop.timers.postpone(again, Math.floor(clock.elapsed) + DAY);
    }
  }
  return acts;
}

/** Says whether it was a late act. */
function noteFiring(series: Series, made: readonly Effect[]): boolean {
  const calls = [...new Set(made.map(({ call }) => call))].join();
  const isNew = calls !== '' && !series.shown.has(calls);
  series.shown.add(calls);
  series.firings++;
  series.effects += made.length;
  for (const effect of made) if (effect.type === 'write') series.bytes += effect.bytes.length;
  series.isOver =
    series.firings >= MOST_FIRINGS || series.effects >= MOST_WRITTEN.effects || series.bytes >= MOST_WRITTEN.bytes;
  return isNew && series.firings > 1;
}
