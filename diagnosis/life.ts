/** The steps of one boot of one process, with who made each call, the long waits, and the signal if one came. */
import type { Actor } from '../faults/disk/actors.ts';
import type { Step } from '../formats/report.ts';
import { eventsOf, isEffect, type Prefix, type Trace, type TraceEvent } from '../histories/execute/trace.ts';

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
  ['second', 1000],
] as const;

/** `operation` shows one by its id. */
export function stepsOfLife(
  trace: Trace,
  upTo: Prefix | undefined,
  tell: (event: TraceEvent) => Step[],
  operation: (id: number) => string,
): Step[] {
  const { disk, signal } = trace;
  const steps: Step[] = [{ type: 'open', text: '' }];
  const seen = { effects: trace.start, marks: 0 };
  let time = disk.startsAt ?? Infinity;
  /** The step that calls are taken to belong to, until another actor has come between. */
  let implied: string | undefined = 'open';
  const noteSignal = (): void => {
    if (signal?.effects === seen.effects && signal.marks === seen.marks)
      steps.push({ type: 'signal', text: signal.name });
  };
  for (const event of eventsOf(trace, upTo)) {
    if (disk.startsAt !== undefined && event.time - time >= 1000) steps.push(waitOf(event.time - time));
    time = event.time;
    noteSignal();
    const told = tell(event);
    if (isEffect(event)) {
      const actor = disk.actors?.at(seen.effects++);
      const by = actor && nameOfActor(actor, operation);
      if (by !== implied) implied = undefined;
      steps.push(...told.map((step) => (implied || !by ? step : { ...step, by })));
    } else {
      seen.marks++;
      if (event.type === 'began') implied = `apply(${told[0]?.type === 'apply' ? told[0].text : ''})`;
      steps.push(...told);
    }
  }
  noteSignal();
  return steps;
}

export function waitOf(milliseconds: number, when = ''): Step {
  const [unit, length] = UNITS.find(([, each]) => milliseconds >= each * 0.995) ?? UNITS[3];
  const count = Math.round((milliseconds / length) * 10) / 10;
  return { type: 'wait', text: (count === 1 ? `1 ${unit} passes` : `${count} ${unit}s pass`) + when };
}

function nameOfActor({ kind, operation: id = -1, name, site }: Actor, operation: (id: number) => string): string {
  switch (kind) {
    case 'operation':
      return `apply(${operation(id)})`;
    case 'timer':
      return site ? `timer set at ${site}` : 'timer';
    case 'watcher':
      return site ? `watcher set at ${site}` : 'watcher';
    case 'hook':
      return `${name} hook`;
    case 'signal':
      return `${name} handler`;
    case 'open':
    case 'read':
    case 'close':
      return kind;
  }
}
