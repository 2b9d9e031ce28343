import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

export const subject = (name: string) => new URL(`fixtures/subjects.mjs#${name}`, import.meta.url);
export const spinner = (name: string) => new URL(`fixtures/spinners.mjs#${name}`, import.meta.url).href;

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'powercut-scale-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const filesIn = (folder: string) =>
  Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]));

export async function powercut(cwd: string, args: string[], nodeFlags: string[] = []) {
  const child = spawn(process.execPath, [...nodeFlags, MAIN, ...args], {
    cwd,
    timeout: 100_000,
    killSignal: 'SIGKILL',
  });
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  const lines = args.includes('--json') ? stdout.split('\n').filter(Boolean) : [];
  return { status, stdout, stderr, reports: lines.map((line) => JSON.parse(line)) };
}
