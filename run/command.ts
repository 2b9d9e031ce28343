/** Tells a Node script, which the simulator can run, from any other command. */
import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, delimiter, extname, join, resolve, sep } from 'node:path';
import type { Script } from '../simulator/process/script-process.ts';
import { pathToFileURL } from 'node:url';
import { isOwnModule } from '../simulator/loader/own.ts';
import { withoutLinks } from '../simulator/process/layout.ts';

export interface Command {
  /** For people. */
  readonly text: string;
  /** The program and its arguments. */
  readonly words: readonly string[];
  /** The program's file, if it is there before the setup. */
  readonly program: string | undefined;
  readonly script: Script | undefined;
}

/** On Windows a backslash is part of a path, and a tilde of a short name. */
const SPECIAL = sep === '/' ? { always: String.raw`\\`, unquoted: '~' } : { always: '', unquoted: '' };
const PLAIN = String.raw`[^\s'"${SPECIAL.always}$\x60;&|<>()*?[\]{}${SPECIAL.unquoted}#]+`;
const PIECE = new RegExp(String.raw`'([^']*)'|"([^"${SPECIAL.always}$\x60]*)"|(${PLAIN})`, 'g');
const WORD = new RegExp(`(?:${PIECE.source})+`, 'g');
const NODE = /^node(js)?(\.exe)?$/;
/** These change only what Node prints. */
const HARMLESS_FLAG = /^--(no-warnings|no-deprecation|enable-source-maps|disable-warning=.*|trace-\w+)$/;
const SHEBANG = /^#!\s*(?:\S*\/env\s+(?:-S\s*)?)?(\S+)(.*)/;

export function commandOf(words: readonly string[], folder: string): Command {
  const program = findProgram(words[0] ?? '', folder);
  const script = scriptOf(words, program, folder);
  // The simulator never loads powercut's own modules anew.
  return {
    text: words.map(quotedIfNeeded).join(' '),
    words,
    program,
    script: script && isOwnModule(pathToFileURL(withoutLinks(script.file))) ? undefined : script,
  };
}

/** A command that a flag gave as one line. */
export function commandIn(line: string, folder: string): Command {
  const isOnlyWords = /^[ \t]*$/.test(line.trim().replaceAll(WORD, ''));
  const words = (line.match(WORD) ?? []).map((word) => word.replaceAll(PIECE, '$1$2$3'));
  const { program, script } = commandOf(words, folder);
  return { text: line, words: ['/bin/sh', '-c', line], program, script: isOnlyWords ? script : undefined };
}

function quotedIfNeeded(word: string): string {
  return /^[\p{L}\p{N}_@%+=:,./-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** As a shell finds it, or else as `npx` does. */
function findProgram(name: string, folder: string): string | undefined {
  const folders = name === basename(name) ? [...searchPath(), 'node_modules/.bin'] : ['.'];
  return folders.map((it) => resolve(folder, it, name)).find(isFile);
}

export function searchPath(): string[] {
  return (process.env.PATH ?? '').split(delimiter);
}

function scriptOf(
  [name = '', ...rest]: readonly string[],
  program: string | undefined,
  folder: string,
): Script | undefined {
  if (!NODE.test(basename(name))) return program && hasNodeShebang(program) ? { file: program, args: rest } : undefined;
  const at = rest.findIndex((word) => !HARMLESS_FLAG.test(word));
  const given = rest[at];
  if (given === undefined || given.startsWith('-')) return undefined;
  const file = scriptFile(resolve(folder, given));
  return file && extname(file) !== '.node' ? { file, args: rest.slice(at + 1) } : undefined;
}

function scriptFile(path: string): string | undefined {
  try {
    return isFile(path) ? path : createRequire(join(path, 'index.js')).resolve(path);
  } catch {
    return undefined;
  }
}

function hasNodeShebang(file: string): boolean {
  const [, interpreter = '', flags = ''] = SHEBANG.exec(headOf(file)) ?? [];
  return NODE.test(basename(interpreter)) && (flags.match(/\S+/g) ?? []).every((flag) => HARMLESS_FLAG.test(flag));
}

function headOf(file: string): string {
  const head = Buffer.alloc(256);
  const descriptor = openSync(file, 'r');
  try {
    return head.toString('utf8', 0, readSync(descriptor, head));
  } finally {
    closeSync(descriptor);
  }
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
