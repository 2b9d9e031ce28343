// The variables by which programs find the home and temporary folders.
import { join } from 'node:path';
import { present } from '../../base/invariant.ts';

const IN_HOME_ON_WINDOWS = { USERPROFILE: '', APPDATA: '/AppData/Roaming', LOCALAPPDATA: '/AppData/Local' };

/** By variable: where in home it leads. */
export const IN_HOME: Readonly<Record<string, string>> = {
  HOME: '',
  XDG_CONFIG_HOME: '/.config',
  XDG_DATA_HOME: '/.local/share',
  XDG_STATE_HOME: '/.local/state',
  XDG_CACHE_HOME: '/.cache',
  ...(process.platform === 'win32' && IN_HOME_ON_WINDOWS),
};
const TEMPORARY = ['TMPDIR', 'TMP', 'TEMP', 'XDG_RUNTIME_DIR'];

export function environmentFor(home: string, temporary: string): Record<string, string> {
  return Object.fromEntries([
    ...Object.entries(IN_HOME).map(([name, below]) => [name, join(home, below)]),
    ...TEMPORARY.map((name) => [name, temporary]),
  ]);
}

/** A subject that is told it runs on Windows looks for its folders in Windows' variables, on any host. */
export function withWindowsFolders(environment: Readonly<Record<string, string>>): Record<string, string> {
  const home = present(environment.HOME, 'a simulated environment has a home');
  const folders = Object.entries(IN_HOME_ON_WINDOWS).map(([name, below]) => [name, join(home, below)] as const);
  return { ...environment, ...Object.fromEntries(folders) };
}
