/** Readies strace for the commands that are no Node scripts. */
import { homedir } from 'node:os';
import { CannotCheck } from '../base/cannot-check.ts';
import { HOME_NAME } from '../faults/disk/view.ts';
import { MountNamespace } from '../native/mount-namespace.ts';
import { requireStrace } from '../native/runner/launch.ts';
import { Programs, type ProgramOptions } from '../native/runner/programs.ts';
import { isDevice, withoutLinks } from '../simulator/process/layout.ts';
import { existsSync } from 'node:fs';
import type { Command } from './command.ts';
import type { Folders } from './user-folders.ts';

const WEAK_GUARD =
  'This system allows no user namespace, so the guard is weaker: a program that finds the real working folder or home by itself can change it once, before the check stops.';

type Places = Pick<ProgramOptions, 'binds' | 'cwd' | 'home'>;

export async function openPrograms(
  folders: Folders,
  commands: readonly Command[],
  options: Pick<ProgramOptions, 'print' | 'scratch' | 'timeout'>,
): Promise<Programs> {
  requireStrace();
  const namespace = await MountNamespace.ifAllowed();
  namespace?.close();
  const places = namespace ? boundPlaces(folders) : unboundPlaces(folders, commands);
  const changedOutside = (path: string): void => {
    // The first will do, since the names there are mostly random.
    if (!isDevice(path) && !programs.caveats.hasAny(['real-write']))
      programs.caveats.add(
        'real-write',
        `The command wrote to ${path}, which is on the real disk, where no fault reaches.`,
      );
  };
  const programs = new Programs({ ...options, ...places, refusalOf: folders.layout.refusalOf, changedOutside });
  if (!namespace) programs.caveats.add('weak-guard', WEAK_GUARD);
  return programs;
}

function boundPlaces({ path, binds }: Folders): Places {
  const home = homedir();
  const isHomeBound =
    binds.some(({ folder }) => folder === HOME_NAME) && existsSync(home) && withoutLinks(home) !== path;
  return { binds, cwd: path, home: isHomeBound ? home : undefined };
}

/** The commands then work in the copies, by the copies' own paths. */
function unboundPlaces({ path, pathInShell, refusalToCopyAll }: Folders, commands: readonly Command[]): Places {
  if (refusalToCopyAll) throw refusalToCopyAll;
  const named = [path, pathInShell, homedir(), withoutLinks(homedir())];
  for (const command of commands) if (!command.script) refuseIfNaming(command, named);
  return { binds: [], cwd: undefined, home: undefined };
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
