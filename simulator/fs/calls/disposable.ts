import fs from 'node:fs';
import { resolve } from 'node:path';
import { workingDirectory } from '../locate.ts';
import type { Job, Steps } from '../steps.ts';
import { mkdtemp } from './directories.ts';

export function* mkdtempDisposable(job: Job, prefix: unknown, settings?: unknown): Steps<object> {
  const cwd = workingDirectory();
  const path = yield* mkdtemp(job, prefix, settings);
  const removal = [resolve(cwd, path.toString()), { recursive: true, force: true }] as const;
  if (job.form === 'sync') {
    const remove = (): void => fs.rmSync(...removal);
    return { path, remove, [Symbol.dispose]: remove };
  }
  const remove = (): Promise<void> => fs.promises.rm(...removal);
  return { __proto__: null, path, remove, [Symbol.asyncDispose]: remove };
}
