import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { MAIN, project } from '../cli/support.ts';

/** A working folder with these files, and a home. No command may change either. */
export function folderWith(files: Record<string, string>, prepare = '') {
  const place = project(Object.fromEntries(Object.entries(files).map(([name, text]) => [`work/${name}`, text])));
  const [work, HOME, TMPDIR] = ['work', 'home', 'temporary'].map((name) => join(place.dir, name)) as [
    string,
    string,
    string,
  ];
  for (const folder of [work, HOME, TMPDIR]) mkdirSync(folder, { recursive: true });
  execFileSync('sh', ['-ec', prepare], { cwd: work });
  const contents = () =>
    [work, HOME].flatMap((folder) =>
      readdirSync(folder, { recursive: true, withFileTypes: true })
        .map((entry) => [join(entry.parentPath, entry.name), entry.isFile()] as const)
        .filter(([path]) => !path.includes('.powercut'))
        .map(([path, isFile]) => [path, isFile && readFileSync(path, 'latin1')]),
    );
  const powercut = async (args: string[], env = {}) => {
    const before = contents();
    const line = ['-c', 'cd work && exec "$@"', 'sh', process.execPath, MAIN, ...args];
    const result = await place.launch('sh', line, { HOME, TMPDIR, ...env }).ended;
    expect(contents()).toEqual(before);
    return { ...result, report: result.status === 2 ? undefined : JSON.parse(result.out) };
  };
  return { ...place, work, HOME, powercut, run: (...args: string[]) => powercut(['run', '--json', ...args]) };
}

export function kindsOf(report: { findings: { kind: string }[] }) {
  return [...new Set(report.findings.map(({ kind }) => kind))].sort();
}
