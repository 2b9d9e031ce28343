/**
 * Code that flushes or retries branches on `process.platform`, and must take the profile's branch, whatever the host is.
 * Code that picks an addon, a shell or a kind of path must take the host's. So the answer depends on who asks: the
 * project's own files get the profile's system, and so do a package's files that deal in flushes or busy files.
 */
import { constants } from 'node:fs';
import os from 'node:os';
import { sep } from 'node:path';
import { OWN_CODE } from '../../../base/own-code.ts';
import type { Platform } from '../../../faults/profiles.ts';
import { PORTABLE_FLAGS } from '../../kernel/flags.ts';
import type { VirtualProcess } from '../virtual-process.ts';
import { callingLine, sourceOf } from './calling-line.ts';
import { patch, patchValue } from './patch.ts';

const HOST = process.platform;
const STORE = `${OWN_CODE}storage${sep}`;
const PACKAGE = /.*[\\/]node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+)/;
const ABOUT_STORAGE = /fsync|datasync|\.sync\(\)|EPERM|EBUSY/i;
const TYPES: Readonly<Record<Platform, string>> = { linux: 'Linux', darwin: 'Darwin', win32: 'Windows_NT' };

/** While the loader reads a module's imports, that module is who asks. */
export const importing: { file: string | undefined } = { file: undefined };

const isAboutStorage = new Map<string, boolean>();

/** The profile's platform, if it is not the host's and the caller can be told so. */
function pretended(boot: VirtualProcess): Platform | undefined {
  const wanted = boot.system?.platform ?? 'linux';
  const file = wanted === HOST ? undefined : (importing.file ?? callingLine()?.file);
  if (file === undefined || file.startsWith(STORE)) return undefined;
  const name = PACKAGE.exec(file)?.[1];
  if (name === undefined || dealsInStorage(file)) return wanted;
  if (boot.system) {
    const text = `The package ${name.replace('\\', '/')} asked which system this is, and was told ${HOST}, not ${wanted}.`;
    boot.caveats.add('other-platform', text);
  }
  return undefined;
}

function dealsInStorage(file: string): boolean {
  let deals = isAboutStorage.get(file);
  if (deals === undefined) {
    deals = ABOUT_STORAGE.test(sourceOf(file));
    isAboutStorage.set(file, deals);
  }
  return deals;
}

export function patchPlatform(): void {
  // A subject that names one of these gets the same verdict on Windows as elsewhere.
  for (const [name, value] of Object.entries(PORTABLE_FLAGS))
    if (!(name in constants)) patchValue(constants, name, () => value);
  patchValue(process, 'platform', (boot) => pretended(boot) ?? HOST);
  patch(os, 'platform', (boot) => pretended(boot) ?? HOST);
  patch(os, 'type', (boot, _, original) => {
    const platform = pretended(boot);
    return platform ? TYPES[platform] : original();
  });
}
