/**
 * Aliases travel in the query of the scenario's URL, with their files relative to it. So they reach every place that
 * loads the scenario: workers, a native runner, and a replay in another checkout.
 */
import { dirname, isAbsolute, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

/** By specifier: an absolute path, or the name of a package or builtin. */
export type Aliases = ReadonlyMap<string, string>;

/** Who asked for it. An option goes before the scenario's own field. */
export type AliasOrigin = 'alias' | 'scenario-alias';

const ORIGINS: readonly AliasOrigin[] = ['scenario-alias', 'alias'];

export function withAliases(url: URL, origin: AliasOrigin, aliases: Aliases): URL {
  const result = new URL(url);
  if (url.searchParams.has(origin)) result.searchParams.delete(origin);
  const folder = dirname(fileURLToPath(url));
  for (const [specifier, target] of aliases) {
    const below = isAbsolute(target) ? relative(folder, target) : undefined;
    // A file on another drive has no relative path.
    const portable = below === undefined || isAbsolute(below) ? target : `./${below.replaceAll(sep, '/')}`;
    result.searchParams.append(origin, `${specifier}=${portable}`);
  }
  return result;
}

export function aliasesIn(url: URL, origins: readonly AliasOrigin[] = ORIGINS): Aliases {
  const pairs = origins.flatMap((origin) => url.searchParams.getAll(origin));
  return new Map(
    pairs.map((pair) => {
      const target = pair.slice(pair.indexOf('=') + 1);
      const file = target.startsWith('.') ? resolve(dirname(fileURLToPath(url)), target) : target;
      return [pair.slice(0, pair.indexOf('=')), file];
    }),
  );
}

export function withoutAliases(url: URL): URL {
  return ORIGINS.reduce((rest, origin) => withAliases(rest, origin, new Map()), url);
}
