import { inspect } from 'node:util';
import { CannotCheck } from './cannot-check.ts';

export function invalid(what: string, value: unknown, valid: string): CannotCheck {
  return new CannotCheck(
    `Invalid ${what}: ${inspect(value, { depth: 1, breakLength: Infinity })}.`,
    `Valid: ${valid}.`,
  );
}

export function oneOf<Value extends string>(what: string, value: unknown, valid: readonly Value[]): Value {
  if (!valid.includes(value as Value)) throw invalid(what, value, valid.join(', '));
  return value as Value;
}

export function wholeNumber(what: string, value: unknown, least: number, most: number): number {
  if (Number.isInteger(value) && (value as number) >= least && (value as number) <= most) return value as number;
  throw invalid(what, value, `a whole number from ${least.toLocaleString('en')} to ${most.toLocaleString('en')}`);
}

export function flag(what: string, value: unknown): boolean {
  if (value !== undefined && typeof value !== 'boolean') throw invalid(what, value, 'true, false');
  return value ?? false;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
