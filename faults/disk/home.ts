// The variables by which programs find the home and temporary folders.
import { join } from 'node:path';

/** By variable: where in home it leads. */
export const IN_HOME: Readonly<Record<string, string>> = {
  HOME: '',
  XDG_CONFIG_HOME: '/.config',
  XDG_DATA_HOME: '/.local/share',
  XDG_STATE_HOME: '/.local/state',
  XDG_CACHE_HOME: '/.cache',
  ...(process.platform === 'win32' && { USERPROFILE: '', APPDATA: '/AppData/Roaming', LOCALAPPDATA: '/AppData/Local' }),
};
const TEMPORARY = ['TMPDIR', 'TMP', 'TEMP', 'XDG_RUNTIME_DIR'];

export function environmentFor(home: string, temporary: string): Record<string, string> {
  return Object.fromEntries([
    ...Object.entries(IN_HOME).map(([name, below]) => [name, join(home, below)]),
    ...TEMPORARY.map((name) => [name, temporary]),
  ]);
}
