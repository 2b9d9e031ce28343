import { cannotLoad } from './load-error.ts';
import { compileProgram } from './program.ts';

/** A module's default export, evaluated anew with nothing patched and nothing virtual. */
export async function loadPlain(url: URL, shared: readonly string[] = []): Promise<unknown> {
  const program = await compileProgram(url, shared);
  try {
    return await program.run();
  } catch (error) {
    throw cannotLoad(url, error);
  }
}
