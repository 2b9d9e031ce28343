import { sep } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The running copy of powercut: `dist/`, or the checkout when run from source. */
export const OWN_CODE_URL: URL = new URL('../', import.meta.url);
/** Ends in a separator. */
export const OWN_CODE: string = fileURLToPath(OWN_CODE_URL);
export const SIMULATOR: string = `${OWN_CODE}simulator${sep}`;
