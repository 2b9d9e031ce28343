// The two options with a structure of their own: `faults` and `fs`.
import { invalid, isRecord, oneOf, wholeNumber } from '../base/input.ts';
import { AIMABLE_CALLS, FAULT_CLASSES, type AimedFault } from '../faults/fault-classes.ts';
import {
  GUARANTEES,
  PLATFORMS,
  PROFILES,
  QUIRKS,
  type Guarantee,
  type Profile,
  type ProfileName,
  type Quirk,
} from '../faults/profiles.ts';

export function faultsIn(given: unknown): readonly AimedFault[] {
  if (Array.isArray(given) && given.length > 0) return given.map(faultIn);
  throw invalid('faults', given, `a list of ${FAULT_CLASSES.join(', ')}`);
}

function faultIn(given: unknown): AimedFault {
  const fields = typeof given === 'string' ? parseFault(given) : given;
  if (!isRecord(fields)) throw invalid('fault', given, FAULT_CLASSES.join(', '));
  const { fault, path, call, nth } = fields;
  const aimed: { -readonly [Key in keyof AimedFault]: AimedFault[Key] } = {
    fault: oneOf('fault', fault, FAULT_CLASSES),
  };
  for (const key of Object.keys(fields)) if (key !== 'fault') oneOf('aim of a fault', key, ['path', 'call', 'nth']);
  if (path !== undefined && (typeof path !== 'string' || path === ''))
    throw invalid('path of a fault', path, 'a glob pattern');
  if (path !== undefined) aimed.path = path;
  if (call !== undefined) aimed.call = oneOf('call of a fault', call, AIMABLE_CALLS);
  if (nth !== undefined) aimed.nth = wholeNumber('nth of a fault', nth, 1, 1_000_000);
  return aimed;
}

function parseFault(text: string): Record<string, unknown> {
  const [fault, ...aims] = text.split(/:(?=\w+=)/);
  const fields: Record<string, unknown> = { fault };
  for (const aim of aims) {
    const [key, value] = [aim.slice(0, aim.indexOf('=')), aim.slice(aim.indexOf('=') + 1)];
    fields[key] = key === 'nth' && /^\d+$/.test(value) ? Number(value) : value;
  }
  return fields;
}

export function profileIn(given: unknown): Profile {
  if (!isRecord(given)) return PROFILES[oneOf('fs', given, Object.keys(PROFILES) as ProfileName[])];
  const { name, guarantees, quirks, platform } = given;
  if (typeof name !== 'string' || !Array.isArray(guarantees))
    throw invalid('profile', given, '{ name, guarantees: [...] }');
  const valid = Object.keys(GUARANTEES) as Guarantee[];
  const checked = guarantees.map((guarantee) => oneOf('guarantee', guarantee, valid));
  if (checked.includes('failed-fsync-keeps-cache') && checked.includes('failed-fsync-reverts')) {
    throw invalid('guarantees', guarantees, 'at most one of failed-fsync-keeps-cache and failed-fsync-reverts');
  }
  return {
    name,
    guarantees: checked,
    ...(quirks !== undefined && { quirks: quirksIn(quirks) }),
    ...(platform !== undefined && { platform: oneOf('platform', platform, PLATFORMS) }),
  };
}

function quirksIn(given: unknown): Quirk[] {
  const valid = Object.keys(QUIRKS) as Quirk[];
  if (!Array.isArray(given)) throw invalid('quirks', given, `a list of ${valid.join(', ')}`);
  return given.map((quirk) => oneOf('quirk', quirk, valid));
}
