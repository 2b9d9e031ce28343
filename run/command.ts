/** Tells a Node script, which the simulator can run, from any other command. */
import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, delimiter, dirname, extname, join, resolve, sep } from 'node:path';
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
  /** The program or the script that it names, if that is not there before the setup. */
  readonly missing: string | undefined;
}

/** On Windows a backslash is part of a path, and a tilde of a short name. */
const SPECIAL = sep === '/' ? { always: String.raw`\\`, unquoted: '~' } : { always: '', unquoted: '' };
const PLAIN = String.raw`[^\s'"${SPECIAL.always}$\x60;&|<>()*?[\]{}${SPECIAL.unquoted}#]+`;
const PIECE = new RegExp(String.raw`'([^']*)'|"([^"${SPECIAL.always}$\x60]*)"|(${PLAIN})`, 'g');
const WORD = new RegExp(`(?:${PIECE.source})+`, 'g');
/** Node, and the runners that only add TypeScript to it, which the simulator has too. */
const NODE = /^(node(js)?(\.exe)?|tsx|ts-node)$/;
/** These change only what Node prints, how much memory it takes, or whether it reads TypeScript. */
const HARMLESS_FLAG =
  /^--(no-warnings(=.*)?|no-deprecation|enable-source-maps|disable-warning=.*|trace-\w+|max[-_]old[-_]space[-_]size=\d+|experimental-(strip|transform)-types|import=tsx)$/;
const NPX_FLAG = /^(--|-y|--yes|--no|--no-install)$/;
const BINS = 'node_modules/.bin';
/** pnpm, and npm on Windows, install a bin as a shell script with this line. */
const SHIM = /^\s*exec node +"\$basedir\/([^"$]+)" +"\$@"\s*$/m;
const HEAD_BYTES = 8192;
const SHEBANG = /^#!\s*(?:\S*\/env\s+(?:-S\s*)?)?(\S+)(.*)/;

export function commandOf(words: readonly string[], folder: string): Command {
  const program = findProgram(words[0] ?? '', folder);
  const script = scriptOf(withoutNpx(words, folder), folder);
  // The simulator never loads powercut's own modules anew.
  return {
    text: words.map(quotedIfNeeded).join(' '),
    words,
    program,
    missing: script ? undefined : missingIn(words, program, folder),
    script: script && isOwnModule(pathToFileURL(withoutLinks(script.file))) ? undefined : script,
  };
}

/** A command that a flag gave as one line. */
export function commandIn(line: string, folder: string): Command {
  const isOnlyWords = /^[ \t]*$/.test(line.trim().replaceAll(WORD, ''));
  const words = (line.match(WORD) ?? []).map((word) => word.replaceAll(PIECE, '$1$2$3'));
  const { program, script } = commandOf(words, folder);
  return {
    text: line,
    words: ['/bin/sh', '-c', line],
    program,
    script: isOnlyWords ? script : undefined,
    missing: undefined,
  };
}

function quotedIfNeeded(word: string): string {
  return /^[\p{L}\p{N}_@%+=:,./-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** As a shell finds it, or else as `npx` does. */
function findProgram(name: string, folder: string): string | undefined {
  const folders = name === basename(name) ? [...searchPath(), BINS] : ['.'];
  return folders.map((it) => resolve(folder, it, name)).find(isFile);
}

export function searchPath(): string[] {
  return (process.env.PATH ?? '').split(delimiter);
}

/** `npx NAME` only starts the bin that the project has installed under that name. */
function withoutNpx(words: readonly string[], folder: string): readonly string[] {
  if (words[0] !== 'npx') return words;
  const at = words.findIndex((word, index) => index > 0 && !NPX_FLAG.test(word));
  const bin = resolve(folder, BINS, words[at] ?? '');
  return isFile(bin) ? [bin, ...words.slice(at + 1)] : words;
}

function scriptOf([name = '', ...rest]: readonly string[], folder: string): Script | undefined {
  if (!NODE.test(basename(name))) {
    const program = findProgram(name, folder);
    const file = program && scriptBehind(program);
    return file ? { file, args: rest } : undefined;
  }
  const [given, ...args] = afterNodeFlags(rest);
  const file = given && scriptFile(resolve(folder, given));
  return file && extname(file) !== '.node' ? { file, args } : undefined;
}

/** The script and its arguments. Nothing if Node is given another flag first. */
function afterNodeFlags(words: readonly string[]): readonly string[] {
  const [first = '', second] = words;
  if (first === '--') return words.slice(1);
  if (HARMLESS_FLAG.test(first)) return afterNodeFlags(words.slice(1));
  if (first === '--import' && second === 'tsx') return afterNodeFlags(words.slice(2));
  return first.startsWith('-') ? [] : words;
}

function missingIn(
  [name = '', ...rest]: readonly string[],
  program: string | undefined,
  folder: string,
): string | undefined {
  // Only Linux runs other programs, and others have their own ways to find one.
  if (!/^node(js|\.exe)?$/.test(basename(name))) return program || process.platform !== 'linux' ? undefined : name;
  const [given] = afterNodeFlags(rest);
  return given && given !== 'inspect' && !scriptFile(resolve(folder, given)) ? given : undefined;
}

function scriptFile(path: string): string | undefined {
  try {
    return isFile(path) ? path : createRequire(join(path, 'index.js')).resolve(path);
  } catch {
    return undefined;
  }
}

/** The program itself if it has a Node shebang, or the script that it is a shim for. */
function scriptBehind(program: string): string | undefined {
  const head = headOf(program);
  const [, shimmed] = SHIM.exec(head) ?? [];
  if (shimmed) return [resolve(dirname(withoutLinks(program)), shimmed)].find(isFile);
  const [, interpreter = '', flags = ''] = SHEBANG.exec(head) ?? [];
  const [first] = afterNodeFlags([...(flags.match(/\S+/g) ?? []), program]);
  return NODE.test(basename(interpreter)) && first === program ? program : undefined;
}

/** Empty for a program that may be run but not read. */
function headOf(file: string): string {
  const head = Buffer.alloc(HEAD_BYTES);
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, 'r');
    return head.toString('utf8', 0, readSync(descriptor, head));
  } catch {
    return '';
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
