// Where versions of Node differ. A harmless real call finds out where one can; otherwise the version says.
import { FIRST_DESCRIPTOR } from '../kernel/descriptors.ts';
import { real } from './real-fs.ts';

export const UNDER_A_FILE = '/dev/null/x';

function errorOf(probe: () => unknown): NodeJS.ErrnoException | undefined {
  try {
    probe();
    return undefined;
  } catch (error) {
    return error as NodeJS.ErrnoException;
  }
}

function since(part: 'node' | 'uv', version: string): boolean {
  // A numeric localeCompare would load ICU, which takes 15 ms.
  const padded = (text: string): string => text.replaceAll(/\d+/g, (digits) => digits.padStart(4, '0'));
  return padded(process.versions[part]) >= padded(version);
}

/** writeFileSync drops `flush` for a string whose encoding is spelled out as UTF-8. Only an fsync could fail here. */
export const FORGETS_FLUSH: boolean = !errorOf(() =>
  real.writeFileSync(FIRST_DESCRIPTOR, '', { encoding: 'utf8', flush: true }),
);

/** Whether `throwIfNoEntry: false` covers ENOTDIR too. */
export const FORGIVES_ENOTDIR: Readonly<Record<string, boolean>> = {
  stat: !errorOf(() => real.statSync(UNDER_A_FILE, { throwIfNoEntry: false })),
  lstat: !errorOf(() => real.lstatSync(UNDER_A_FILE, { throwIfNoEntry: false })),
};

export const OPENDIR_SYNC_NAMES_PATH: boolean = errorOf(() => real.opendirSync(UNDER_A_FILE))?.path !== undefined;
export const TRUNCATE_TAKES_DESCRIPTOR: boolean = String(real.truncateSync).includes("typeof path === 'number'");
export const RMDIR_CAN_RECURSE: boolean = !String(real.rmdirSync).includes('no longer supported');
export const RM_SYNC_IS_NATIVE: boolean = String(real.rmSync).includes('binding.rmSync');

/** The async forms of stat take `throwIfNoEntry`. */
export const ASYNC_STAT_HAS_OPTIONS: boolean = since('node', '24.14');
export const HANDLE_READS_AT_BIGINT: boolean = since('node', '21');
export const TYPED_LISTING_FOLLOWS_LINKS: boolean = since('node', '22');
export const DIR_IS_DISPOSABLE: boolean = since('node', '22.17');
/** cpSync checks its paths in C++, and copies a tree there unless it has a filter. */
export const CP_SYNC_IS_NATIVE: boolean = since('node', '22.17');
/** With `errorOnExist`, the async forms of cp object to a directory that exists, and not only to a file. */
export const CP_MINDS_DIRECTORIES: boolean = since('node', '24.12') || (since('node', '22.22') && !since('node', '23'));
/** The async forms of cp can replace a link to a file with a link to the same file. */
export const CP_REPLACES_EQUAL_LINK: boolean = since('node', '24');
export const COPY_KEEPS_OWNER_AND_TIMES: boolean = since('uv', '1.49');
export const NANOSECONDS_IN_A_TICK: number = since('uv', '1.51') ? 1 : 1000;
