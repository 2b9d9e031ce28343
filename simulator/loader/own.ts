import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { OWN_CODE } from '../../base/own-code.ts';

const HERE = fileURLToPath(import.meta.url);
const PACKAGE = path.extname(HERE) === '.ts' ? OWN_CODE : path.dirname(OWN_CODE);
const OWN_FILE =
  /^(?:dist\/)?(index|register|(?:api|base|cli|diagnosis|faults|formats|histories|model|native|reports|run|scenarios|simulator|storage)\/.+)\.[jt]s$/;
const ENTRIES = new Map([
  ['powercut', 'index'],
  ['powercut/register', 'register'],
  ['powercut/store', 'storage/index'],
]);

function running(stem: string | undefined): string | undefined {
  return stem && path.join(OWN_CODE, stem + path.extname(HERE));
}

/** The running copy's file for a specifier such as `powercut/store`. */
export function ownEntry(specifier: string): string | undefined {
  return running(ENTRIES.get(specifier));
}

/** The running copy's twin of one of powercut's own files, be that source or built. */
export function ownFile(file: string): string | undefined {
  return running(OWN_FILE.exec(path.relative(PACKAGE, file).replaceAll(path.sep, '/'))?.[1]);
}

export function isOwnModule(url: URL): boolean {
  return url.protocol === 'file:' && ownFile(fileURLToPath(url)) !== undefined;
}
