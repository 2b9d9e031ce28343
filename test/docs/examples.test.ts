// Runs the manual. A code block marked `file=NAME` is saved in a scratch project. Then each line of a block marked
// `exit=N` runs there, and must end with that status. A block marked `output` holds what the last one printed first.
// A page with a block marked `needs=PROGRAM` is skipped without that program.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import { needs } from '../needs.ts';

const root = fileURLToPath(new URL('../..', import.meta.url));
const pages = ['README.md', 'CONTRIBUTING.md', ...fs.readdirSync(`${root}/docs`).map((name) => `docs/${name}`)]
  .filter((page) => page.endsWith('.md'))
  .map((page) => ({ page, text: fs.readFileSync(join(root, page), 'utf8') }));
const blocksOf = (text: string) =>
  Array.from(text.matchAll(/^```(.*)\n([^]*?)^```/gm), ([, info, code]) => ({ info: info!, code: code! }));
const marked = (info: string, mark: string) => new RegExp(` ${mark}=(\\S+)`).exec(info)?.[1];

const scratch = fs.mkdtempSync(`${tmpdir()}/powercut-docs-`);
afterAll(() => fs.rmSync(scratch, { recursive: true }));

function projectWith(text: string) {
  const project = fs.mkdtempSync(`${scratch}/project-`);
  fs.mkdirSync(`${project}/node_modules/.bin`, { recursive: true });
  fs.symlinkSync(root, `${project}/node_modules/powercut`);
  fs.writeFileSync(`${project}/node_modules/.bin/powercut`, `#!/bin/sh\nexec node '${root}/dist/cli/main.js' "$@"\n`, {
    mode: 0o755,
  });
  for (const { info, code } of blocksOf(text)) {
    const name = marked(info, 'file');
    if (name) fs.writeFileSync(join(project, name), code);
  }
  return project;
}

// Other pages go on with the scenario that this one sets up.
const common = pages.find(({ page }) => page === 'docs/scenarios.md')!.text;

test.for(pages.filter(({ text }) => / exit=\d/.test(text)))('the examples of $page run', ({ page, text }, context) => {
  needs(context, ...blocksOf(text).flatMap(({ info }) => marked(info, 'needs') ?? []));
  const cwd = projectWith(page === 'README.md' ? text : common + text);
  const env = { ...process.env, PATH: `${cwd}/node_modules/.bin:${dirname(process.execPath)}:${process.env.PATH}` };
  let printed = '';
  for (const { info, code } of blocksOf(text)) {
    if (info.endsWith(' output')) expect(printed.slice(0, code.length)).toBe(code);
    const status = marked(info, 'exit');
    for (const line of status ? code.trim().split(/(?<!\\)\n/) : []) {
      const result = spawnSync('sh', ['-c', line.replace(/^npx /, '')], { cwd, env, encoding: 'utf8' });
      expect(result.status, `${line}\n${result.stdout}${result.stderr}`).toBe(Number(status));
      printed = result.stdout;
    }
  }
});

test.for(pages)('the links of $page lead somewhere', ({ page, text }) => {
  const anchorsOf = (file: string) =>
    Array.from(fs.readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm), ([, title]) =>
      title!
        .toLowerCase()
        .replaceAll(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = Array.from(text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)).filter(([, path, anchor]) => {
    const file = path ? join(root, dirname(page), path) : join(root, page);
    return !fs.existsSync(file) || (anchor !== undefined && !anchorsOf(file).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
