// The options with a structure of their own: `faults`, `downtime` and `fs`.
import { constants } from 'node:os';
import { invalid, isRecord, oneOf, wholeNumber } from '../base/input.ts';
import {
  AIMABLE_CALLS,
  FAULT_CLASSES,
  IO_ERRORS,
  isAimed,
  type AimedFault,
  type FaultClass,
} from '../faults/fault-classes.ts';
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

const LONGEST_DOWNTIME = 10 * 366 * 86_400;
const MOST_DOWNTIMES = 100;

export function faultsIn(given: unknown): readonly AimedFault[] {
  if (Array.isArray(given) && given.length > 0) return given.map(faultIn);
  throw invalid('faults', given, `a list of ${FAULT_CLASSES.join(', ')}`);
}

function faultIn(given: unknown): AimedFault {
  const fields = typeof given === 'string' ? parseFault(given) : given;
  if (!isRecord(fields)) throw invalid('fault', given, FAULT_CLASSES.join(', '));
  const { fault, path, call, nth, code } = fields;
  const aimed: { -readonly [Key in keyof AimedFault]: AimedFault[Key] } = {
    fault: oneOf('fault', fault, FAULT_CLASSES),
  };
  for (const key of Object.keys(fields))
    if (key !== 'fault') oneOf('aim of a fault', key, ['path', 'call', 'nth', 'code']);
  if (path !== undefined && (typeof path !== 'string' || path === ''))
    throw invalid('path of a fault', path, 'a glob pattern');
  if (path !== undefined) aimed.path = path;
  if (call !== undefined) aimed.call = oneOf('call of a fault', call, AIMABLE_CALLS);
  if (nth !== undefined) aimed.nth = wholeNumber('nth of a fault', nth, 1, 1_000_000);
  if (code !== undefined) aimed.code = codeIn(code, aimed.fault);
  if (isAimed(aimed) && (aimed.fault === 'term' || aimed.fault === 'none'))
    throw invalid('fault', given, `${aimed.fault} with no aim, since it strikes no call`);
  return aimed;
}

function codeIn(given: unknown, fault: FaultClass): string {
  if (!IO_ERRORS.includes(fault)) throw invalid(`code of ${fault}`, given, 'none: only eio and enospc give an error');
  const isKnown = typeof given === 'string' && (given === 'EDQUOT' || Object.hasOwn(constants.errno, given));
  if (isKnown) return given;
  throw invalid('code of a fault', given, 'the name of an errno, such as EIO, EXDEV, EACCES, EMFILE, EBUSY or EDQUOT');
}

export function downtimesIn(given: unknown): readonly number[] {
  const list: unknown[] = Array.isArray(given) ? given : [given];
  const isValid = (seconds: unknown): seconds is number =>
    typeof seconds === 'number' && seconds >= 0 && seconds <= LONGEST_DOWNTIME;
  if (list.length > 0 && list.length <= MOST_DOWNTIMES && list.every(isValid)) return [...new Set(list)];
  throw invalid('downtime', given, `seconds, from 0 to ten years, or a list of at most ${MOST_DOWNTIMES} such`);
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
