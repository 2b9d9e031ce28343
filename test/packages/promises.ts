// What each package's own README promises, model-labelled from the pinned version.
import { readFileSync } from 'node:fs';
import type { Column } from './verdicts.ts';

interface Claim {
  /** The promise, in a word. */
  says: string;
  /** The columns in which `corrupts` breaks it. */
  covers: Column[];
}

/** The pinned version of each package, by name. */
export const PACKAGES: Record<string, string> = JSON.parse(
  readFileSync(new URL('package.json', import.meta.url), 'utf8'),
).dependencies;

const NONE: Claim = { says: 'none', covers: [] };
/** Read narrowly: a process that dies, or whose call fails, leaves the old data or the new. */
const ATOMIC: Claim = { says: 'atomic', covers: ['Kill', 'Full disk', 'Read error'] };

export const PROMISES: Record<string, Claim> = {
  '@seald-io/nedb': NONE,
  atomically: ATOMIC,
  cacache: { says: 'uncorrupted', covers: ['Kill', 'Power cut', 'Full disk', 'Read error', 'Two processes'] },
  conf: ATOMIC,
  configstore: NONE,
  'electron-store': ATOMIC,
  'fast-write-atomic': ATOMIC,
  'flat-cache': NONE,
  'fs-extra': NONE,
  jsonfile: NONE,
  'keyv-file': NONE,
  lokijs: NONE,
  lowdb: ATOMIC,
  'node-json-db': NONE,
  'node-localstorage': ATOMIC,
  'node-persist': NONE,
  steno: ATOMIC,
  'write-file-atomic': ATOMIC,
  'write-json-file': ATOMIC,
};
