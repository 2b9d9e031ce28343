/**
 * Node keeps adding to node:fs. To ignore an option, or to lack a method, would check another program than the one
 * that really runs. So the running Node is asked what it has, and whatever of that is not simulated is refused on `dir`.
 */
import fs from 'node:fs';
import type { AnyFunction } from '../process/patches/patch.ts';
import { refuseCall } from './job.ts';
import { UNDER_A_FILE } from './quirks.ts';
import { real } from './real-fs.ts';
import type { Form } from './steps.ts';

const WHOLE_WRITE = ['encoding', 'flag', 'flush', 'mode', 'signal'];
const REMOVAL = ['force', 'maxRetries', 'recursive', 'retryDelay'];
const STATUS = ['bigint', 'signal', 'throwIfNoEntry'];
const TRANSFER = ['buffer', 'length', 'offset', 'position'];

/** The options that each call's definition reads, or that Node is known to take no notice of there. */
const SIMULATED_OPTIONS: Readonly<Record<string, readonly string[]>> = {
  appendFile: WHOLE_WRITE,
  cp: ['dereference', 'errorOnExist', 'filter', 'force', 'mode', 'preserveTimestamps', 'recursive', 'verbatimSymlinks'],
  fstat: STATUS,
  lstat: STATUS,
  mkdir: ['mode', 'recursive'],
  mkdtemp: ['encoding'],
  mkdtempDisposable: ['encoding'],
  opendir: ['bufferSize', 'encoding', 'recursive'],
  read: TRANSFER,
  readdir: ['encoding', 'recursive', 'withFileTypes'],
  readFile: ['encoding', 'flag', 'signal'],
  readlink: ['encoding'],
  realpath: ['encoding'],
  'realpath.native': ['encoding'],
  rm: REMOVAL,
  rmdir: REMOVAL,
  stat: STATUS,
  statfs: ['bigint'],
  write: TRANSFER,
  writeFile: WHOLE_WRITE,
};

/** Most calls check these two, whether or not they use them. */
const CHECKED_EVERYWHERE = new Set(['encoding', 'signal']);
const NO_VALID_VALUE = Symbol('no valid value');

/** Node's own functions, before they are patched. Copying all of node:fs would set off its deprecated getters. */
const UNPATCHED: Readonly<Record<Form, (name: string) => unknown>> = {
  sync: (name) => Reflect.get(real, `${name}Sync`),
  callback: lookUpIn(fs),
  promise: lookUpIn(fs.promises),
};

function lookUpIn(module: object): (name: string) => unknown {
  const properties = Object.getOwnPropertyDescriptors(module) as PropertyDescriptorMap;
  return (name) => properties[name]?.value;
}

/** What is needed to know of a call. */
interface Signature {
  readonly name: string;
  readonly targets: readonly number[];
}

const verdicts = new Map<string, boolean>();

/** Packages pass their own options along to node:fs, so one that we do not know is refused only if Node knows it. */
export function refuseLaterOptions(call: Signature, form: Form, args: readonly unknown[]): void {
  for (let at = 1; at < args.length; at++) {
    const options = args[at];
    if (!mayBeOptions(options) || call.targets.includes(at)) continue;
    for (const key in options) {
      if (SIMULATED_OPTIONS[call.name]?.includes(key) || options[key] === undefined) continue;
      const id = `${call.name} ${form} ${key}`;
      const isKnown = verdicts.get(id) ?? (readsOption(call.name, form, key) || isChecked(call, args, at, key));
      verdicts.set(id, isKnown);
      if (isKnown)
        refuseCall(`${call.name} with the option \`${key}\``, 'Leave the option out, or set `native: true`.');
    }
  }
}

function mayBeOptions(value: unknown): value is Record<string, unknown> {
  return (
    typeof value === 'object' &&
    value !== null &&
    !ArrayBuffer.isView(value) &&
    !(Symbol.iterator in value) &&
    !(Symbol.asyncIterator in value)
  );
}

/** Whether the code of Node's function names the option. */
export function readsOption(name: string, form: Form, key: string): boolean {
  const uses = String(UNPATCHED[form](name)).match(/(?<=\boptions\??\.)\w+|(?<=const \{)[^}]*(?=\} = options)/g);
  return uses?.some((use) => use.split(/\W+/).includes(key)) ?? false;
}

/** Whether Node objects to a senseless value for the option. The paths that it is given cannot exist. */
function isChecked({ name, targets }: Signature, args: readonly unknown[], at: number, key: string): boolean {
  if (CHECKED_EVERYWHERE.has(key)) return false;
  const harmless = args.map((value, index) =>
    targets.includes(index) && typeof value !== 'number' ? UNDER_A_FILE : value,
  );
  const outcomeWith = (options: object): unknown => {
    try {
      (UNPATCHED.sync(name.replace('.native', '')) as AnyFunction)(...harmless.with(at, options));
      return undefined;
    } catch (error) {
      return (error as NodeJS.ErrnoException).code;
    }
  };
  return outcomeWith({ [key]: NO_VALID_VALUE }) !== outcomeWith({});
}

/** Gives our class, for each method or getter that only Node's has, one that refuses. */
export function refuseLaterMembers(ours: object, nodes: object, className: string): void {
  for (const [name, property] of Object.entries(Object.getOwnPropertyDescriptors(nodes))) {
    if (Object.hasOwn(ours, name)) continue;
    const refuse = (): never => refuseCall(`${className}'s ${name}`);
    Object.defineProperty(ours, name, {
      configurable: true,
      ...('get' in property ? { get: refuse } : { value: refuse, writable: true }),
    });
  }
}
