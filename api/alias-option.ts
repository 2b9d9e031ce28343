import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CannotCheck } from '../base/cannot-check.ts';
import { invalid, isRecord } from '../base/input.ts';

const SHAPE = "{ electron: './stub.mjs' }, or --alias electron=./stub.mjs";
const PATH = /^([.\\/]|[a-z]:[\\/])/i;

/** By specifier: a path, or the name of a package. The command line gives a list of `specifier=path`. */
export function aliasIn(given: unknown): Readonly<Record<string, string>> {
  if (!Array.isArray(given) && !isRecord(given)) throw invalid('alias', given, SHAPE);
  const pairs: unknown[][] = Array.isArray(given)
    ? given.map((pair) => /^([^=]*)=(.*)$/s.exec(String(pair))?.slice(1) ?? [])
    : Object.entries(given);
  return Object.fromEntries(
    pairs.map(([specifier, value]) => {
      const target = String(value).startsWith('file:') ? fileURLToPath(String(value)) : value;
      if (typeof specifier !== 'string' || !/^[^.=][^=]*$/.test(specifier) || typeof target !== 'string' || !target)
        throw invalid('alias', given, `names that are imported, each with what to load in its place: ${SHAPE}`);
      return [specifier, target];
    }),
  );
}

/** Makes each path absolute, from the first of the folders that has the file. */
export function locateAliases(given: unknown, folders: readonly [string, string]): Map<string, string> {
  const located = Object.entries(aliasIn(given)).map(([specifier, target]): [string, string] => {
    const places = folders.map((folder) => resolve(folder, target));
    const file = places.find((place) => statSync(place, { throwIfNoEntry: false })?.isFile());
    if (!file && PATH.test(target))
      throw new CannotCheck(
        `The alias of ${specifier} names ${places[0]}, and there is no such file.`,
        'Check the path.',
      );
    return [specifier, file ?? target];
  });
  return new Map(located);
}
