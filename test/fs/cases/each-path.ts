import type { Cases, Step } from '../differential/program.ts';

const KINDS = {
  'a file': 'f',
  'a directory': 'd',
  'an empty directory': 'e',
  'a missing name': 'new',
  'a missing parent': 'new/x',
  'a name under a file': 'f/x',
  'a link to a file': 'lf',
  'a link to a directory': 'ld',
  'a dangling link': 'dangling',
  'a link to itself': 'loop',
  'a file with a slash': 'f/',
  'a directory with a slash': 'e/',
  'a missing name with a slash': 'new/',
  'a link with a slash': 'ld/',
  'a dot': 'e/.',
  'a long name': 'n'.repeat(256),
};

/** One case for each kind of thing that a path can name. */
export function eachPath(title: string, steps: (path: string) => Step[], except: string[] = []): Cases {
  const kinds = Object.entries(KINDS).filter(([, path]) => !except.includes(path));
  return Object.fromEntries(kinds.map(([kind, path]) => [`${title} ${kind}`, steps(path)]));
}
