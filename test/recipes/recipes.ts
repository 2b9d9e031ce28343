// The code of docs/recipes.md as a project on disk, with the scenarios that check it and the slips that break it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import type { Options } from '../../index.ts';

export const PROFILES = ['posix', 'ntfs', 'apfs'] as const;
export const ALONE = ['add', 'update', 'log', 'together'];
export const SHARED = ['replace-shared', 'update-shared'];

export interface Twin {
  slip: string;
  scenario: string;
  /** A file of the page, a text that occurs once in it, and what takes its place. */
  edit: [file: string, text: string, replacement: string];
  options: Options;
}

export const TWINS: Twin[] = [
  {
    slip: 'the bytes are not flushed',
    scenario: 'replace',
    edit: ['replace.mjs', 'short write.\n    fs.fsyncSync(fd);', 'short write.'],
    options: { faults: ['power'] },
  },
  {
    slip: 'the name is not flushed',
    scenario: 'replace',
    edit: ['replace.mjs', '  flushName(file);', ''],
    options: { faults: ['power'] },
  },
  {
    slip: 'a short write is ignored',
    scenario: 'replace',
    edit: ['replace.mjs', 'fs.writeFileSync(fd', 'fs.writeSync(fd'],
    options: { faults: ['enospc'] },
  },
  {
    slip: 'a failed read counts as no file',
    scenario: 'add',
    edit: ['replace.mjs', "if (error.code !== 'ENOENT') throw error;", ''],
    options: { faults: ['eio'] },
  },
  {
    slip: 'the temporary name is fixed',
    scenario: 'replace',
    edit: ['replace.mjs', '.${randomUUID()}', ''],
    options: { faults: ['kill'] },
  },
  {
    slip: 'other drafts stay',
    scenario: 'update-shared',
    edit: ['update.mjs', 'deleteOtherDrafts(file, draft);', ''],
    options: { faults: ['none'] },
  },
  {
    slip: 'a deleted draft is made again',
    scenario: 'update-shared',
    edit: ['update.mjs', "(draft, 'r+')", "(draft, 'w')"],
    options: { faults: ['none'] },
  },
  {
    slip: 'an update is not flushed',
    scenario: 'update',
    edit: ['update.mjs', '  flushName(file);', ''],
    options: { faults: ['power'] },
  },
  {
    slip: 'the checksum is not compared',
    scenario: 'log',
    edit: ['log.mjs', 'line !== lineOf(json)', "!line.endsWith('\\n')"],
    options: { faults: ['power'] },
  },
  {
    slip: 'the tail is kept after a start',
    scenario: 'log',
    edit: ['log.mjs', 'let isSound = false', 'let isSound = readIfThere(file) !== undefined'],
    options: { faults: ['power'] },
  },
  {
    slip: 'the tail is kept after an error',
    scenario: 'log',
    edit: ['log.mjs', '    isSound = false;', ''],
    options: { faults: ['enospc'] },
  },
  {
    slip: 'the tail is cut off in place',
    scenario: 'long-record',
    edit: [
      'log.mjs',
      "replaceFile(file, readLog(file).map(encode).join(''))",
      "fs.existsSync(file) && fs.truncateSync(file, Buffer.byteLength(readLog(file).map(encode).join('')))",
    ],
    options: { faults: ['eio'] },
  },
  {
    slip: 'a change is not finished at the next start',
    scenario: 'together',
    edit: ['together.crash.mjs', 'finishChange(dir);', ''],
    options: { faults: ['kill'] },
  },
  {
    slip: 'a change begins before the last is finished',
    scenario: 'together',
    edit: ['together.mjs', 'texts) {\n  finishChange(folder);', 'texts) {'],
    options: { faults: ['eio'] },
  },
  {
    slip: "a killed writer's journal is trusted",
    scenario: 'together',
    edit: ['together.mjs', 'flushName(journal);', ''],
    options: { faults: ['kill:call=rename:path=.journal', 'power:call=rename:path=a'], depth: 2 },
  },
];

/** Makes a new folder under `scratch` that holds the page's files and the scenarios. */
export function projectIn(scratch: string, edit?: Twin['edit']): string {
  const project = fs.mkdtempSync(join(scratch, 'project-'));
  fs.cpSync(new URL('fixtures', import.meta.url), project, { recursive: true });
  const page = fs.readFileSync(new URL('../../docs/recipes.md', import.meta.url), 'utf8');
  for (const [, name, code] of page.matchAll(/^```js file=(\S+)\n([^]*?)^```/gm)) {
    fs.writeFileSync(join(project, name!), code!);
  }
  if (edit) {
    const [file, text, replacement] = edit;
    const parts = fs.readFileSync(join(project, file), 'utf8').split(text);
    assert.equal(parts.length, 2, `${file} must hold this once: ${text}`);
    fs.writeFileSync(join(project, file), parts.join(replacement));
  }
  return project;
}
