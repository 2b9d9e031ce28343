/**
 * The working folder of a command lies on the simulated disk, and a script may `require` the very files that it saves
 * there. Installed packages are taken to be as they really are, which spares reading them at every start.
 */
import fs from 'node:fs';
import { sep } from 'node:path';
import { callingBoot } from '../process/context.ts';

export function isInWorkingFolder(file: string): boolean {
  const folder = callingBoot()?.layout.cwd;
  return (
    folder !== undefined && file.startsWith(folder + sep) && !file.includes(`${sep}node_modules${sep}`, folder.length)
  );
}

/** A module's text as the running boot has it. Nothing if that can only be the real one. */
export function sourceInWorkingFolder(file: string): string | undefined {
  const boot = callingBoot();
  if (!boot || !isInWorkingFolder(file) || file.endsWith('.wasm')) return undefined;
  const { disk } = boot;
  const { injector } = disk;
  // No fault strikes the reading of code.
  if (!file.endsWith('.json')) disk.injector = undefined;
  try {
    return fs.readFileSync(file, 'utf8');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    throw Object.assign(new Error(`Cannot find module '${file}'`), { code: 'MODULE_NOT_FOUND' });
  } finally {
    disk.injector = injector;
  }
}
