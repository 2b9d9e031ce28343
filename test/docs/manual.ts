/**
 * Runs a page of the manual from top to bottom, in a scratch project. A code block's marks say what to do with it:
 *
 * - `file=NAME` saves it. A `diff` block edits that file instead.
 * - `exit=N` runs each of its lines, which must end with that status.
 * - `output` must be part of what the last line printed. A line of `...` stands for any text.
 * - `needs=PROGRAM` skips the page where that program is missing.
 */
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, type TestContext } from 'vitest';
import { needs } from '../needs.ts';

interface Block {
  readonly info: string;
  readonly code: string;
}

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export const PAGES: readonly string[] = [
  'README.md',
  'CONTRIBUTING.md',
  ...fs
    .readdirSync(`${ROOT}/docs`, { recursive: true, encoding: 'utf8' })
    .map((name) => `docs/${name}`.replaceAll('\\', '/')),
].filter((page) => page.endsWith('.md'));

export const textOf = (page: string): string => fs.readFileSync(join(ROOT, page), 'utf8');

const blocksOf = (page: string): Block[] =>
  Array.from(textOf(page).matchAll(/^```(.*)\n([^]*?)^```/gm), ([, info, code]) => ({ info: info!, code: code! }));

const marked = (info: string, mark: string): string | undefined => new RegExp(` ${mark}=(\\S+)`).exec(info)?.[1];

export const hasExamples = (page: string): boolean => blocksOf(page).some(({ info }) => marked(info, 'exit'));

/** The project starts with the files of the page that this one `buildsOn`. */
export function runExamples(page: string, context: TestContext, buildsOn?: string): void {
  const blocks = blocksOf(page);
  needs(context, ...blocks.flatMap(({ info }) => marked(info, 'needs') ?? []));
  const project = newProject(context);
  for (const block of buildsOn ? blocksOf(buildsOn) : []) save(project, block);
  let printed = '';
  for (const block of blocks) {
    save(project, block);
    if (block.info.endsWith(' output')) expectExcerpt(printed, block.code);
    const status = marked(block.info, 'exit');
    for (const line of status ? block.code.trim().split(/(?<!\\)\n/) : []) printed = run(project, line, Number(status));
  }
}

function newProject({ onTestFinished }: TestContext): string {
  const project = fs.mkdtempSync(`${tmpdir()}/powercut-docs-`);
  onTestFinished(() => fs.rmSync(project, { recursive: true }));
  fs.mkdirSync(`${project}/node_modules/.bin`, { recursive: true });
  fs.symlinkSync(ROOT, `${project}/node_modules/powercut`);
  fs.symlinkSync(`${ROOT}/node_modules/fast-check`, `${project}/node_modules/fast-check`);
  const command = `#!/bin/sh\nexec node '${ROOT}/dist/cli/main.js' "$@"\n`;
  fs.writeFileSync(`${project}/node_modules/.bin/powercut`, command, { mode: 0o755 });
  return project;
}

function save(project: string, { info, code }: Block): void {
  const name = marked(info, 'file');
  if (!name) return;
  const file = join(project, name);
  fs.writeFileSync(file, info.startsWith('diff') ? patched(fs.readFileSync(file, 'utf8'), code) : code);
}

/** Hunks are set apart by a line of `@@`, and each must fit in exactly one place. */
function patched(text: string, diff: string): string {
  return diff.split(/^@@\n/m).reduce((before, hunk) => {
    const without = (sign: string): string =>
      hunk
        .split(/(?<=\n)/)
        .filter((line) => !line.startsWith(sign))
        .map((line) => line.replace(/^[-+ ]/, ''))
        .join('');
    const parts = before.split(without('+'));
    expect(parts, hunk).toHaveLength(2);
    return parts.join(without('-'));
  }, text);
}

function run(project: string, line: string, status: number): string {
  const PATH = `${project}/node_modules/.bin:${dirname(process.execPath)}:${process.env.PATH}`;
  const options = { cwd: project, env: { ...process.env, PATH }, encoding: 'utf8' } as const;
  const result = spawnSync('sh', ['-c', line.replace(/^npx /, '')], options);
  expect(result.status, `${line}\n${result.stdout}${result.stderr}`).toBe(status);
  return result.stdout;
}

function expectExcerpt(printed: string, excerpt: string): void {
  let rest = printed;
  for (const part of excerpt.split(/^ *\.\.\.\n/m)) {
    expect(rest).toContain(part);
    rest = rest.slice(rest.indexOf(part) + part.length);
  }
}
