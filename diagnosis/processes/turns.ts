/** The first boot of several processes as people read it: every step with its process, and reads as well as changes. */
import { nameOf } from '../../faults/disk/effects.ts';
import type { Step } from '../../formats/report.ts';
import { eventsOf, isEffect, killsBefore } from '../../histories/execute/trace.ts';
import type { Cut, Trace, TracedTurn, TraceEvent } from '../../histories/execute/trace.ts';

/** A turn, with those of its events that came before the cut. */
export interface PlayedTurn extends TracedTurn {
  readonly events: readonly TraceEvent[];
}

export function turnsUpTo(trace: Trace, cut: Cut): PlayedTurn[] {
  const events = [...eventsOf(trace, cut)];
  const kills = killsBefore(trace, cut);
  const played: PlayedTurn[] = [];
  let from = 0;
  for (const turn of trace.interleaving?.turns ?? []) {
    if (from >= events.length && cut.crash !== 'none') break;
    const to = turn.effects - trace.start + turn.marks;
    if (!turn.kills || kills.includes(turn)) played.push({ ...turn, events: events.slice(from, to) });
    from = to;
  }
  return played;
}

/** `tell` gives the steps for an effect or a mark. */
export function stepsInLanes(trace: Trace, cut: Cut, tell: (event: TraceEvent) => Step[]): Step[] {
  const steps: Step[] = [];
  // A look at what nobody changes, such as a script's own modules, plays no part.
  const changed = [...new Set(trace.disk.log.effects.flatMap((it) => [it.path, nameOf(it)]))];
  const isChanged = (path: string): boolean =>
    trace.stuck !== undefined || changed.some((it) => isWithin(it, path) || (it !== '.' && isWithin(path, it)));
  // A process that polls is told once for all its tries.
  const polls = new Map<number, { at: number; calls: number; slept: number }>();
  for (const turn of turnsUpTo(trace, cut)) {
    const process = turn.process + 1;
    if (turn.polls && turn.events.length === 0 && !turn.kills) {
      const { at, calls, slept } = polls.get(process) ?? { at: steps.length, calls: 0, slept: 0 };
      const poll = { at, calls: calls + 1, slept: slept + turn.slept };
      polls.set(process, poll);
      steps[at] = { type: 'wait', text: `polls for ${duration(poll.slept)}`, process };
      continue;
    }
    polls.delete(process);
    const told = turn.call && !isChanged(turn.call.path) ? { ...turn, call: undefined } : turn;
    steps.push(...stepsOf(told, tell).map((step) => ({ ...step, process })));
  }
  return withoutIdleEnds(steps);
}

function isWithin(path: string, folder: string): boolean {
  return folder === '.' || `${path}/`.startsWith(`${folder}/`);
}

function stepsOf(
  { kills, slept, begins, call, events, error }: PlayedTurn,
  tell: (event: TraceEvent) => Step[],
): Step[] {
  if (kills) return [{ type: 'killed', text: '' }];
  const steps: Step[] = slept > 0 ? [{ type: 'wait', text: `waits ${duration(slept)}` }] : [];
  if (begins === 'open' || begins === 'close') steps.push({ type: begins, text: '' });
  const opening = begins === 'apply' ? 1 : 0;
  steps.push(...events.slice(0, opening).flatMap(tell));
  if (call && !events.some(isEffect))
    steps.push({ type: 'call', call: call.call, path: call.path, detail: call.error, site: call.site });
  steps.push(...events.slice(opening).flatMap(tell));
  if (error) steps.push({ type: 'failed', text: error });
  return steps;
}

/** An `open` or a `close` that does nothing on the disk is left out. */
function withoutIdleEnds(steps: readonly Step[]): Step[] {
  return steps.filter(({ type, process }, at) => {
    if (type !== 'open' && type !== 'close') return true;
    const next = steps.find((step, place) => place > at && step.process === process);
    return next?.type === 'call' || next?.type === 'failed' || next?.type === 'wait';
  });
}

function duration(milliseconds: number): string {
  return milliseconds < 1000 ? `${Math.round(milliseconds)} ms` : `${Math.round(milliseconds / 100) / 10} s`;
}
