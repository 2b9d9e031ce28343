import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import { CannotCheck } from '../cannot-check.ts';

export function cannotLoad(url: URL, error: unknown): CannotCheck {
  if (error instanceof CannotCheck) return error;
  const missing = String((error as { code?: unknown } | undefined)?.code).endsWith('MODULE_NOT_FOUND');
  return new CannotCheck(
    `Could not load ${fileURLToPath(url)}: ${error instanceof Error ? String(error) : inspect(error)}`,
    missing ? 'Install the package, or correct the path.' : 'Correct the module, so that it can be imported.',
    { cause: error },
  );
}
