/**
 * A bind shows a folder of the disk at a real path, as `mount --bind` does: home at the user's own, or `dir` at the
 * working folder. Where binds nest the innermost decides, and of two at one path the first. Paths are absolute byte
 * strings, with slashes.
 */

export interface Bind {
  readonly path: string;
  /** A name in the disk's root. Without one the real folder shows, although an outer bind would cover it. */
  readonly folder: string | undefined;
}

export function isWithin(path: string, folder: string): boolean {
  return path.startsWith(folder) && (path.length === folder.length || path[folder.length] === '/' || folder === '/');
}

/** `path` has no dots in it. */
export function innermost<Place extends { readonly path: string }>(
  places: readonly Place[],
  path: string,
): Place | undefined {
  let found: Place | undefined;
  for (const place of places)
    if (isWithin(path, place.path) && place.path.length > (found?.path.length ?? -1)) found = place;
  return found;
}

/**
 * The path from the disk's root, if a bind leads there. Dots that stay within one bind are kept, since what they mean
 * depends on symbolic links.
 */
export function throughBinds(binds: readonly Bind[], path: string): string | undefined {
  const reached: string[] = [];
  let bind: Bind | undefined;
  let rest = '';
  for (const name of path.split('/')) {
    if (name === '') continue;
    if (name === '..') reached.pop();
    else if (name !== '.') reached.push(name);
    const here = `/${reached.join('/')}`;
    const next = innermost(binds, here);
    rest = next === bind ? `${rest}/${name}` : here.slice(next?.path.length);
    bind = next;
  }
  return bind?.folder === undefined ? undefined : `/${bind.folder}${rest}${path.endsWith('/') ? '/' : ''}`;
}
