import { hash } from 'node:crypto';

/** A short name for a text. Replay files and baselines hold these, so it may never change. */
export function digestOf(text: string): string {
  return hash('sha256', text, 'hex').slice(0, 16);
}
