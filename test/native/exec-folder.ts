import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { afterAll, beforeEach } from 'vitest';
import { writeExecScenario } from '../../cli/exec-scenario.ts';
import type { Options } from '../../index.ts';
import { needs } from '../needs.ts';
import { built } from './known.ts';

export const SAFE = 'echo new > t && sync t && mv t f && sync .';

/** A folder for one test file's scenarios, each of which is one shell step on a file `f`. */
export function execFolder() {
  const out = fs.mkdtempSync(`${tmpdir()}/exec-`);
  afterAll(() => fs.rmSync(out, { recursive: true }));
  beforeEach((context) => needs(context, 'strace'));
  const scenario = (step: string, read = 'cat f') =>
    writeExecScenario({ setup: 'echo old > f', steps: [step], read }, out);
  const check = (step: string, options: Options = {}, read?: string) =>
    built.check(scenario(step, read), { out, ...options });
  return { out, scenario, check };
}
