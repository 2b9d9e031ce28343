import { pathToFileURL } from 'node:url';

/** A module of the build whose folder is this script's argument. */
export function built<Module>(path: string): Promise<Module> {
  return import(pathToFileURL(`${process.argv[2]}/${path}.js`).href);
}
