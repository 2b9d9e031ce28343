/** Readies strace for the commands that are no Node scripts. */
import { homedir } from 'node:os';
import { CannotCheck } from '../base/cannot-check.ts';
import { HOME_NAME } from '../faults/disk/view.ts';
import { Namespace } from '../native/namespace.ts';
import { requireStrace } from '../native/runner/launch.ts';
import { Programs, type ProgramOptions } from '../native/runner/programs.ts';
import { withoutLinks } from '../simulator/process/layout.ts';
import { existsSync } from 'node:fs';
import type { Command } from './command.ts';
import type { Folders } from './folders.ts';

const WEAK_GUARD =
  'This system allows no user namespace, so the guard is weaker: a program that finds the real working folder or home by itself can change it once, before the check stops.';

export async function openPrograms(
  folders: Folders,
  commands: readonly Command[],
  options: Pick<ProgramOptions, 'print' | 'scratch' | 'timeout'>,
): Promise<Programs> {
  requireStrace();
  const { path, binds } = folders;
  const { refusalOf } = folders.layout;
  const home = homedir();
  const namespace = await Namespace.ifAllowed();
  namespace?.close();
  if (namespace) {
    const isHomeBound =
      binds.some(({ folder }) => folder === HOME_NAME) && existsSync(home) && withoutLinks(home) !== path;
    return new Programs({ ...options, binds, cwd: path, home: isHomeBound ? home : undefined, refusalOf });
  }
  const named = [
    path,
    process.env.PWD && withoutLinks(process.env.PWD) === path ? process.env.PWD : path,
    home,
    withoutLinks(home),
  ];
  for (const command of commands) if (!command.script) refuseIfNaming(command, named);
  const programs = new Programs({ ...options, binds: [], cwd: undefined, home: undefined, refusalOf });
  programs.caveats.add('weak-guard', WEAK_GUARD);
  return programs;
}

/** The program itself may lie there. */
function refuseIfNaming({ text, words }: Command, folders: readonly string[]): void {
  const names = (word: string, folder: string): boolean =>
    word
      .split(folder)
      .slice(1)
      .some((rest) => !/^[\w.-]/.test(rest));
  const folder = folders.find((it) => it !== '/' && words.slice(1).some((word) => names(word, it)));
  if (!folder) return;
  throw new CannotCheck(
    `\`${text}\` names ${folder}. This system allows no user namespace, so the guard is weaker, and the command would reach the real folder.`,
    'Name its files by relative paths, or through $HOME in a shell.',
  );
}
