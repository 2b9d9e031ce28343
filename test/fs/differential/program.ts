import fs from 'node:fs';
import { describe, describeError } from './describe.ts';

export const ROUTES = ['sync', 'callback', 'promise'] as const;
export type Route = (typeof ROUTES)[number];

export interface Scope {
  dir: string;
  route: Route;
  /** Descriptors, or FileHandles on the promise route, in the order opened. */
  opened: unknown[];
  /** Makes a call by this run's route. Paths are taken as they are. */
  call: (name: string, ...args: unknown[]) => Promise<unknown>;
}

/** An argument that depends on the run. */
export class Late {
  readonly value: (scope: Scope) => unknown;

  constructor(value: (scope: Scope) => unknown) {
    this.value = value;
  }
}

/** A call and its arguments, with paths relative to `dir`; or code of its own, whose result is compared. */
export type Step = [name: string, ...args: unknown[]] | ((scope: Scope) => unknown);
export type Cases = Record<string, Step[]>;

export const descriptor = (index: number) => new Late(({ opened }) => opened[index % opened.length]);
export const fd = descriptor(0);
export const fd2 = descriptor(1);
/** A buffer of the run's own. */
export const bytes = (content: string | number) =>
  new Late(() => (typeof content === 'string' ? Buffer.from(content) : Buffer.alloc(content, '.')));

const PATH_ARGUMENTS = { rename: [0, 1], link: [0, 1], copyFile: [0, 1], cp: [0, 1], symlink: [1] };
const HANDLE_METHODS = {
  close: 'close',
  read: 'read',
  readv: 'readv',
  write: 'write',
  writev: 'writev',
  fstat: 'stat',
  fsync: 'sync',
  fdatasync: 'datasync',
  ftruncate: 'truncate',
  fchmod: 'chmod',
  fchown: 'chown',
  futimes: 'utimes',
};

function callBy(route: Route, name: string, args: unknown[]) {
  const [base, native] = name.split('.');
  const pick = (outer) => (native ? outer.native : outer);
  if (route === 'sync') return pick(fs[`${base}Sync`])(...args);
  if (route === 'promise' && name in HANDLE_METHODS) return args[0][HANDLE_METHODS[name]](...args.slice(1));
  if (route === 'promise' && name !== 'exists') return fs.promises[base](...args);
  return new Promise((resolve, reject) => {
    pick(fs[base])(...args, (error, ...results) => {
      if (name === 'exists') resolve(error);
      else if (error) reject(error);
      else resolve(results.length > 1 ? results : results[0]);
    });
  });
}

async function runStep(step: Step, scope: Scope) {
  if (typeof step === 'function') return step(scope);
  const [name, ...written] = step;
  const fill = (value) => (value instanceof Late ? value.value(scope) : Array.isArray(value) ? value.map(fill) : value);
  const paths = PATH_ARGUMENTS[name] ?? [0];
  const args = written.map((value, index) => {
    if (typeof value !== 'string') return fill(value);
    return paths.includes(index) ? `${scope.dir}/${value}` : value.replace(/^\$\//, `${scope.dir}/`);
  });
  const result = await scope.call(name, ...args);
  if (name === 'open') return void scope.opened.push(result);
  // A closed number may be handed out again, on the real disk even to Node itself.
  if (name === 'close' && scope.route !== 'promise') scope.opened[scope.opened.indexOf(args[0])] = CLOSED;
  return name.startsWith('read') && scope.route === 'sync' && typeof result === 'number' ? [result, args[1]] : result;
}

const CLOSED = 1_000_000;

/** What each step gave or threw, as text that is the same wherever `dir` is. */
export async function runProgram(steps: Step[], route: Route, dir: string): Promise<string[]> {
  const scope: Scope = { dir, route, opened: [], call: async (name, ...args) => callBy(route, name, args) };
  const results: string[] = [];
  for (const step of steps) {
    results.push(await runStep(step, scope).then(describe, (error) => describeError(error, route, step[0])));
  }
  for (const opened of scope.opened) if (opened !== CLOSED) await scope.call('close', opened).catch(() => {});
  return results.map((text) => text.replaceAll(dir, '$').replaceAll(dir.replace(/\/disk$/, ''), '$/..'));
}

/** What every program starts with. */
export function plantTree(dir: string) {
  fs.mkdirSync(`${dir}/d/sub`, { recursive: true });
  fs.mkdirSync(`${dir}/e`);
  for (const [name, text] of Object.entries({ f: 'hello world', g: 'second', 'd/x': 'in d', 'd/sub/y': 'deep' })) {
    fs.writeFileSync(`${dir}/${name}`, text);
  }
  fs.linkSync(`${dir}/g`, `${dir}/hard`);
  for (const [name, target] of Object.entries({ lf: 'f', ld: 'd', dangling: 'missing', loop: 'loop' })) {
    fs.symlinkSync(target, `${dir}/${name}`);
  }
}
