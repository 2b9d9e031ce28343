import { sep } from 'node:path';

/** Controls, line separators, the marks that reorder text, lone surrogates, and what XML cannot hold. */
const UNSAFE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}\ufffe\uffff]/gu;
const NAMED: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** Text on one line, with all that a terminal would act on spelled out. */
export function plain(text: string): string {
  return text.replaceAll(UNSAFE, (it) => NAMED[it] ?? `\\u${it.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function plainLines(text: string): string {
  return text.split('\n').map(plain).join('\n');
}

/** For HTML and XML, as content or as a quoted attribute. */
export function markup(text: string): string {
  return plainLines(text).replaceAll(/[&<>"']/g, (it) => `&#${it.charCodeAt(0)};`);
}

/** A path as one word of a shell command. */
export function shellWord(path: string): string {
  const slashed = path.replaceAll(sep, '/');
  const word = slashed.startsWith('-') ? `./${slashed}` : slashed;
  if (/^[\p{L}\p{N}_@%+:,./-]+$/u.test(word)) return word;
  // cmd.exe knows only double quotes. Between them it expands %, and PowerShell $ and the backtick.
  if (sep !== '/' && plain(word) === word && !/["%$`!]/.test(word)) return `"${word}"`;
  if (plain(word) === word) return `'${word.replaceAll("'", `'\\''`)}'`;
  const bytes = (it: string): string => Buffer.from(it).toString('hex').replaceAll(/../g, '\\x$&');
  return `$'${word.replaceAll(/['\\]/g, '\\$&').replaceAll(UNSAFE, bytes)}'`;
}

/** Such as `1,200 recoveries`. */
export function counted(count: number, noun = ''): string {
  const word = count === 1 || !noun ? noun : `${noun.replace(/y$/, 'ie').replace(/sh$/, 'she')}s`;
  return `${String(count).replaceAll(/\B(?=(\d{3})+$)/g, ',')} ${word}`.trimEnd();
}
