/**
 * Every function of node:fs is replaced by one that looks at its path or descriptor. A call on the simulated disk goes
 * to its one definition in calls/, from which forms.ts makes the sync, callback and promise forms. Any other call goes
 * to Node. What is not simulated is refused on `dir`, and never passed on.
 */
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { devNull } from 'node:os';
import { present } from '../../base/invariant.ts';
import type { AnyFunction } from '../process/patches/patch.ts';
import { callNamed, CALLS } from './calls/table.ts';
import { FileHandle } from './file-handle.ts';
import { FLOCK, flock } from './flock.ts';
import { noteStream } from './job.ts';
import { refuseLaterMembers } from './later-node.ts';
import { refusing, routed, routedExistsSync, routedStream } from './route.ts';
import type { Form } from './steps.ts';
import { routedUnwatchFile, routedWatchFile } from './watch-file.ts';
import { routedWatch, routedWatchOfPromises } from './watch.ts';

/** These touch no disk, or only through functions that are patched. */
const LEFT_ALONE =
  /^(_.*|Dir|Dirent|Stats|(File)?(Read|Write)Stream|Utf8Stream|exists|create(Read|Write)Stream|lchmod(Sync)?)$/;

let isInstalled = false;
let learning: Promise<void> | undefined;

/** Patches node:fs and node:fs/promises in place, for good. References taken before this still reach the real disk. */
export function installFs(): void {
  if (isInstalled) return;
  isInstalled = true;
  learning = learnFileHandle();
  patchAll(fs.promises, () => 'promise');
  patchAll(fs, (name) => (name.endsWith('Sync') ? 'sync' : 'callback'));
  const native = callNamed('realpath.native');
  patch(fs.realpath, 'native', (original) => routed(native, 'callback', original));
  patch(fs.realpathSync, 'native', (original) => routed(native, 'sync', original));
  for (const name of ['ReadStream', 'WriteStream']) patchStreamClass(name);
  noticeWriteStreams();
  Object.defineProperty(fs, FLOCK, { value: flock });
  syncBuiltinESMExports();
}

/** Nothing once the patch is complete. No boot should start before that. */
export function fsInstalling(): Promise<void> | undefined {
  return learning;
}

/** Node does not export its FileHandle, so one must be opened to see what it has. */
async function learnFileHandle(): Promise<void> {
  const handle = await fs.promises.open(devNull);
  refuseLaterMembers(FileHandle.prototype, Object.getPrototypeOf(handle) as object, 'FileHandle');
  await handle.close();
  learning = undefined;
}

function patchAll(module: object, formOf: (name: string) => Form): void {
  for (const name of Object.keys(module)) {
    if (LEFT_ALONE.test(name) || typeof Reflect.get(module, name) !== 'function') continue;
    patch(module, name, (original) => replacementFor(name, formOf(name), original));
  }
}

function replacementFor(name: string, form: Form, original: AnyFunction): AnyFunction {
  const call = CALLS.get(name.replace(/Sync$/, ''));
  if (call) return routed(call, form, original);
  if (name === 'existsSync') return routedExistsSync(original);
  if (name === 'watch') return form === 'promise' ? routedWatchOfPromises(original) : routedWatch(original);
  if (name === 'watchFile') return routedWatchFile(original);
  if (name === 'unwatchFile') return routedUnwatchFile(original);
  if (name !== 'glob' && name !== 'globSync') return refusing(name, original);
  // Node's glob walks with the functions that node:fs had when it was first loaded.
  const loaded = Reflect.get(process, 'moduleLoadList') as string[];
  if (!loaded.includes('NativeModule internal/fs/glob')) return original;
  return refusing(
    name,
    original,
    'Node loaded its glob before powercut: start Node with `--import powercut/register`.',
  );
}

/** The replacement keeps the original's name, length and what util.promisify reads from it. */
function patch(owner: object, name: string, replace: (original: AnyFunction) => AnyFunction): void {
  const original = Reflect.get(owner, name) as AnyFunction;
  const replacement = replace(original);
  if (replacement === original) return;
  for (const key of Reflect.ownKeys(original)) {
    const property = present(Object.getOwnPropertyDescriptor(original, key), 'an own key has a property');
    if (property.value === original) property.value = replacement;
    if (key !== 'prototype') Reflect.defineProperty(replacement, key, property);
  }
  Reflect.set(owner, name, replacement);
}

/** Node's `createReadStream` and `createWriteStream` use whatever class is set here. */
function patchStreamClass(name: string): void {
  const { prototype } = Reflect.get(fs, name) as AnyFunction;
  patch(fs, name, (original) => Object.setPrototypeOf(routedStream(original), Object.getPrototypeOf(original)));
  const replacement = Object.assign(Reflect.get(fs, name) as AnyFunction, { prototype });
  prototype.constructor = replacement;
  Reflect.set(fs, `File${name}`, replacement);
}

/** However a stream is made, by Node or by a subclass such as graceful-fs's, its constructor sets `path`. */
function noticeWriteStreams(): void {
  Object.defineProperty(fs.WriteStream.prototype, 'path', {
    configurable: true,
    set(this: object, value: unknown): void {
      Object.defineProperty(this, 'path', { value, writable: true, enumerable: true, configurable: true });
      noteStream(value);
    },
  });
}
