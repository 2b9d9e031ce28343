import { runGate, type Gate } from '../fs/differential/gate.ts';
import type { Selection } from './main.ts';
import ratchet from './ratchet.json' with { type: 'json' };

export function clientKit(settings: Selection, overrides: Partial<Gate> = {}) {
  return runGate({ script: new URL('main.ts', import.meta.url), settings, ratchet, ...overrides });
}
