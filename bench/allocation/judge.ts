import { isDeepStrictEqual } from 'node:util';

/** Bytes for one operation, by probe. */
export type Allocations = Readonly<Record<string, number>>;

/** An entry of increases.json. */
export interface Increase {
  readonly probe: string;
  /** The most by which one operation may grow. */
  readonly bytes: number;
  readonly reason: string;
}

export interface Side {
  readonly allocations: Allocations;
  readonly increases: readonly Increase[];
}

export interface Line {
  readonly text: string;
  readonly fails: boolean;
}

/** Less than the smallest object, or for a large operation, than the waste at the ends of heap pages. */
const NOISE = { bytes: 8, share: 0.002 };

export function judgeAllocations(base: Side, head: Side): Line[] {
  // An entry excuses only the change that brings it.
  const declared = head.increases.filter((entry) => !base.increases.some((old) => isDeepStrictEqual(old, entry)));
  const invalid = declared.filter(
    ({ probe, bytes, reason }) =>
      !Object.hasOwn(head.allocations, probe) || !(bytes > 0) || typeof reason !== 'string' || !reason.trim(),
  );
  const lines = Object.keys({ ...head.allocations, ...base.allocations }).map((probe): Line => {
    const [before, after] = [base.allocations[probe], head.allocations[probe]];
    if (before === undefined) return { text: `${probe}: ${after} bytes; new, so not compared`, fails: false };
    if (after === undefined) return { text: `${probe}: ${before} bytes in the base; removed`, fails: false };
    const noise = Math.max(NOISE.bytes, before * NOISE.share);
    const own = declared.filter((entry) => entry.probe === probe && !invalid.includes(entry));
    const fails = after - before > noise + own.reduce((sum, { bytes }) => sum + bytes, 0);
    const why = fails
      ? `; ${after - before} more, which increases.json does not declare`
      : own.map(({ reason }) => `; declared: ${reason}`).join('');
    return { text: `${probe}: ${before} → ${after} bytes${why}`, fails };
  });
  const refusals = invalid.map(
    (entry) => `increases.json needs a known probe, bytes and a reason: ${JSON.stringify(entry)}`,
  );
  return [...lines, ...refusals.map((text) => ({ text, fails: true }))];
}

export function judgeCounts(recorded: Record<string, unknown>, measured: Record<string, unknown>): Line[] {
  const names = Object.keys({ ...measured, ...recorded });
  const changed = names.filter((name) => !isDeepStrictEqual(recorded[name], measured[name]));
  if (changed.length === 0) return [{ text: `all ${names.length} counts are as recorded`, fails: false }];
  const told = (counts: unknown): string => JSON.stringify(counts) ?? 'nothing';
  return [
    ...changed.map((name) => `${name}: ${told(recorded[name])} → ${told(measured[name])}`),
    'If that is meant, record it: npm run gate:allocation -- --update',
  ].map((text) => ({ text, fails: true }));
}
