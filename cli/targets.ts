import { readdirSync, statSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { CannotCheck } from '../base/cannot-check.ts';
import { builtIn, BUILT_IN_SUMMARY } from '../scenarios/built-ins.ts';

const CRASH_FILE = /\.crash\.[cm]?[jt]sx?$/;

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

function isFile(path: string): boolean {
  return statOf(path)?.isFile() ?? false;
}

/** The module that a command line means: a file, `file#member`, a `file:` URL, or else a built-in. */
export function moduleFor(target: string): URL {
  if (isFile(target)) return pathToFileURL(target);
  if (target.startsWith('file://') && URL.canParse(target)) return new URL(target);
  const [, file, member] = /^(.+)#(.+)$/s.exec(target) ?? [];
  if (file && member && isFile(file)) return new URL(`#${encodeURIComponent(member)}`, pathToFileURL(file));
  const found = builtIn(target);
  if (found) return found;
  throw new CannotCheck(
    `There is no scenario file at ${target}, and no built-in of that name.`,
    `Check the path, or write one with \`powercut init\`. Built in: ${BUILT_IN_SUMMARY} (see \`powercut check --list\`).`,
  );
}

/** A folder stands for the `*.crash.*` scenarios below it, outside node_modules. So does no operand at all. */
export function targetsOf(operands: readonly string[]): string[] {
  const targets = (operands.length > 0 ? operands : ['.']).flatMap((operand) => {
    const found = statOf(operand)?.isDirectory() && !builtIn(operand) ? filesBelow(operand).sort() : [];
    return found.length > 0 || operands.length === 0 ? found : [operand];
  });
  if (targets.length > 0) return targets;
  throw new CannotCheck(
    `There is no *.crash.{ts,mts,cts,js,mjs,cjs} file below ${process.cwd()}.`,
    'Name a scenario file, write one with `powercut init`, or try `powercut check store`.',
  );
}

function filesBelow(folder: string): string[] {
  let entries;
  try {
    entries = readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    // It may hold a scenario, so to skip it could be a false pass.
    throw new CannotCheck(`Could not look for scenarios: ${(error as Error).message}.`, 'Name the scenario files.');
  }
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return entry.name === 'node_modules' || entry.name === '.git' ? [] : filesBelow(path);
    return CRASH_FILE.test(entry.name) && isFile(path) ? [path] : [];
  });
}
