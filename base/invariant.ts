/** A broken invariant is a bug in powercut, never in the subject. It must end the check, so that no verdict rests on it. */
export function invariant(condition: unknown, claim: string): asserts condition {
  if (!condition) throw new Error(`Broken invariant: ${claim}.`);
}

/** The value, which the claim says is there. */
export function present<T>(value: T | undefined | null, claim: string): T {
  invariant(value !== undefined && value !== null, claim);
  return value;
}
