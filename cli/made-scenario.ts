/** `exec` and `run` turn their arguments into a scenario file, which workers load and replay files name. */
import { hash } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { DEFAULT_OUT } from '../api/options.ts';
import { makeFolder } from '../base/make-folder.ts';
import type { CheckValues } from './check-flags.ts';

/** With `--no-out`, one that lasts only as long as this process. */
export function scenarioFolder(values: CheckValues): string {
  if (!values['no-out']) return values.out ?? DEFAULT_OUT;
  const temporary = mkdtempSync(join(tmpdir(), 'powercut-scenario-'));
  process.once('exit', () => rmSync(temporary, { recursive: true, force: true }));
  return temporary;
}

/** Gives the file's path. */
export function writeScenario(command: string, text: string, folder: string): string {
  const path = resolve(folder, `${command}-${hash('sha256', text, 'hex').slice(0, 8)}.mjs`);
  makeFolder(folder);
  writeFileSync(path, text);
  return path;
}
