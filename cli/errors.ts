import { inspect } from 'node:util';
import { OWN_CODE, OWN_CODE_URL } from '../base/own-code.ts';
import { plainLines } from '../reports/plain.ts';

const MOST_FRAMES = 3;

/** The cause and the remedy. Only an error of powercut's own gets a whole stack. */
export function errorText(error: unknown): string {
  const { code, syscall, path, message, cause } = Object(error) as NodeJS.ErrnoException;
  if (syscall && path) return plainLines(`${message}\nCheck the path, its permissions and the free space there.`);
  if (code !== 'POWERCUT_CANNOT_CHECK') {
    return plainLines(`Internal error, so there is no verdict. Please report it.\n${inspect(error)}`);
  }
  const places = placesOf(cause).filter((place) => !message.includes(place));
  return plainLines(
    [message, ...places.map((place, at) => `${at === 0 ? 'Thrown in' : 'called by'} ${place}`)].join('\n'),
  );
}

/** The frames of an error that are the subject's own. */
function placesOf(error: unknown): string[] {
  const stack = (error as { stack?: unknown } | undefined)?.stack;
  if (typeof stack !== 'string') return [];
  const isOwn = (frame: string): boolean =>
    [OWN_CODE_URL.href, OWN_CODE].some(
      (root) => frame.includes(root) && !/[\\/](node_modules|test)[\\/]/.test(frame.split(root)[1] ?? ''),
    );
  return Array.from(stack.matchAll(/^ {4}at (?:async )?(.*:\d+:\d+\)?)$/gm), ([, frame = '']) => frame)
    .filter((frame) => !/(^|\()node:/.test(frame) && !isOwn(frame))
    .slice(0, MOST_FRAMES);
}
