import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { TestContext } from 'vitest';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** A working folder with these files, a home and a temporary folder. No command may change the first two. */
export class ScratchFolders {
  readonly root = fs.mkdtempSync(join(tmpdir(), 'powercut-run-'));
  readonly work = join(this.root, 'work');
  readonly env: NodeJS.ProcessEnv = {
    ...process.env,
    HOME: join(this.root, 'home'),
    TMPDIR: join(this.root, 'temporary'),
  };

  constructor(files: Record<string, string> = {}, prepare = '') {
    for (const name of ['work', 'home', 'temporary']) fs.mkdirSync(join(this.root, name));
    for (const [name, text] of Object.entries(files)) {
      fs.mkdirSync(dirname(join(this.work, name)), { recursive: true });
      fs.writeFileSync(join(this.work, name), text);
    }
    execFileSync('sh', ['-ec', prepare], { cwd: this.work });
  }

  run(...args: string[]) {
    return this.powercut('run', '--json', ...args);
  }

  async powercut(...args: string[]) {
    const before = this.#contents();
    const [status, out, err] = await new Promise<[unknown, string, string]>((resolve) => {
      const options = { cwd: this.work, env: this.env, timeout: 300_000 };
      execFile(process.execPath, [MAIN, ...args], options, (error, ...output) =>
        resolve([error?.code ?? 0, ...output]),
      );
    });
    assert.deepEqual(this.#contents(), before);
    return { status, out, err, report: out ? JSON.parse(out) : undefined };
  }

  remove() {
    fs.rmSync(this.root, { recursive: true });
  }

  #contents() {
    const paths = ['work', 'home'].flatMap((name) =>
      fs.readdirSync(join(this.root, name), { recursive: true }).map((path) => join(this.root, name, String(path))),
    );
    const files = paths
      .filter((path) => !path.includes('.powercut'))
      .map((path) => [path, fs.lstatSync(path)] as const);
    return files.map(([path, { ino, size, ctimeMs }]) => [path, ino, size, ctimeMs]);
  }
}

export function kindsOf(report: { findings: { kind: string }[] }) {
  return [...new Set(report.findings.map(({ kind }) => kind))].sort();
}

/** Folders that last as long as the test. */
export function scratch(context: TestContext, files?: Record<string, string>, prepare?: string) {
  const folders = new ScratchFolders(files, prepare);
  context.onTestFinished(() => folders.remove());
  return folders;
}
