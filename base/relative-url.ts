import { isAbsolute, relative, sep } from 'node:path';
import { pathToFileURL } from 'node:url';

/** A path as a URL that is relative to a folder. On Windows, one on another drive has only an absolute URL. */
export function relativeUrl(folder: string, path: string): string {
  const below = relative(folder, path);
  return isAbsolute(below) ? pathToFileURL(path).href : below.split(sep).map(encodeURIComponent).join('/');
}
