import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import { CannotCheck } from '../../base/cannot-check.ts';

const STUB =
  "To load a stub for a module such as electron, pass `--alias NAME=FILE`. A scenario's own `alias` reaches only what `open` imports.";
const OWN_FRAME = /node:|[\\/]simulator[\\/](loader|process)[\\/]|<anonymous>\)/;

/** The error, and the line of the user's code that threw it. */
function describe(error: unknown): string {
  if (!(error instanceof Error)) return inspect(error);
  const thrower = error.stack?.split('\n').find((line) => line.startsWith('    at '));
  return thrower && !OWN_FRAME.test(thrower) ? `${String(error)} ${thrower.trim()}` : String(error);
}

export function cannotLoad(url: URL, error: unknown): CannotCheck {
  if (error instanceof CannotCheck) return error;
  const missing = /MODULE_NOT_FOUND$|^ERR_PACKAGE_/.test(String((error as { code?: unknown } | undefined)?.code));
  return new CannotCheck(
    `Could not load ${fileURLToPath(url)}: ${describe(error)}`,
    missing
      ? `Install the package, or correct the path. ${STUB}`
      : /\belectron\b/i.test(describe(error).replace(/ at .*/, ''))
        ? STUB
        : 'Correct the module, so that it can be imported.',
    { cause: error },
  );
}
