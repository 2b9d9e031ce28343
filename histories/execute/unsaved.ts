// Each of several processes keeps what it has not saved in its own memory, so a crash takes from each by itself.
import type { Expectations } from '../../model/expectations.ts';
import type { Sequence } from '../../model/sequence.ts';
import type { Crash } from './trace.ts';

/** Which process applies the operation at a place of the workload. */
export type ProcessOf = (place: number) => number;

/** These sequences, with any process's operations taken back as far as its last durable one. */
export function withoutUnsaved(
  sequences: readonly Sequence[],
  crash: Crash,
  processOf: ProcessOf,
  expectations: Expectations,
): Sequence[] {
  const all = new Set(sequences);
  for (const [process, places] of unsavedAt(crash, processOf)) {
    for (const sequence of Array.from(all)) {
      for (const from of places) {
        const kept = sequence.steps().filter(({ operation }) => operation < from || processOf(operation) !== process);
        all.add(
          kept.reduce((longer, step) => expectations.extend(longer, step.operation, step.boot), expectations.empty),
        );
      }
    }
  }
  return [...all];
}

function unsavedAt({ trace, cut }: Crash, processOf: ProcessOf): Map<number, number[]> {
  const unsaved = new Map<number, number[]>();
  for (const mark of trace.marks.slice(0, cut.marks)) {
    if (mark.type !== 'acknowledged') continue;
    const process = processOf(mark.operation);
    unsaved.set(process, mark.isRevocable ? [...(unsaved.get(process) ?? []), mark.operation] : []);
  }
  return unsaved;
}
