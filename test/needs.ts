import { existsSync } from 'node:fs';
import { spawnSync } from 'node:child_process';
import type { TestContext } from 'vitest';

const special: Record<string, () => boolean> = {
  root: () => process.getuid?.() === 0,
  'test/subjects': () => existsSync(new URL('subjects/node_modules', import.meta.url)),
};

const onPath = (program: string) => spawnSync('sh', ['-c', 'command -v "$0"', program]).status === 0;

/** Skips the test when a need ('root', 'test/subjects' or a program) is missing. In CI nothing may skip. */
export function needs(context: TestContext, ...wanted: string[]) {
  const missing = wanted.filter((need) => !(special[need]?.() ?? onPath(need)));
  if (missing.length === 0) return;
  if (process.env.CI) throw new Error(`CI lacks ${missing.join(', ')}`);
  context.skip(`needs ${missing.join(', ')}`);
}
