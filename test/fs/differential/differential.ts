import ratchet from '../ratchet.json' with { type: 'json' };
import { runGate, type Gate } from './gate.ts';
import type { Corpus } from './main.ts';

export function differential(settings: Corpus, overrides: Partial<Gate> = {}) {
  return runGate({ script: new URL('main.ts', import.meta.url), settings, ratchet, ...overrides });
}
