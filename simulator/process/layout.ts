/**
 * What a subject sees of the user's own folders. A plain one sees them as they are, but may not write at home. With
 * `home`, its environment names folders of the simulated disk, and the real home's path is bound onto that too, for code
 * that has learned it already.
 */
import { existsSync, realpathSync } from 'node:fs';
import os from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CannotCheck, StartsOver } from '../../base/cannot-check.ts';
import { innermost, isWithin, type Bind } from '../../faults/disk/binds.ts';
import { HOME_NAME, TEMPORARY_NAME } from '../../faults/disk/view.ts';
import { MOUNT, toKernel } from '../kernel/host-paths.ts';
import { outsideBoot, type Layout } from './context.ts';
import { environmentFor, IN_HOME } from '../../faults/disk/home.ts';

/** The check must start over with `home` on. */
export class ReachedHome extends StartsOver {
  readonly path: string;

  constructor(path: string) {
    super(`The subject tried to write to ${path}, in the real home folder.`, 'Set `home: true` in the scenario.');
    this.path = path;
  }
}

const DEVICES = /^\/(dev|proc|sys)(\/|$)/;
const OWN_FILE = fileURLToPath(import.meta.url);

function simulatedEnvironment(): Record<string, string> {
  return environmentFor(join(MOUNT, HOME_NAME), join(MOUNT, TEMPORARY_NAME));
}

/** `file` is the scenario's module, if it has one. */
export function scenarioLayout(hasHome: boolean, file: string | undefined): Layout {
  const homes = homeFolders().flatMap((path) => bindsAt(path, HOME_NAME));
  const others = [process.cwd(), os.tmpdir()].flatMap((path) => bindsAt(path, undefined));
  const isAtHome = (path: string): boolean => innermost([...homes, ...others], bindPath(path))?.folder !== undefined;
  if (!hasHome) {
    return {
      binds: [],
      environment: undefined,
      refusalOf: (path) => (isAtHome(path) ? new ReachedHome(path) : undefined),
    };
  }
  const installed = installationsOf(file ? [file] : []).flatMap((path) => bindsAt(path, undefined));
  return {
    binds: [...bindsAt(os.homedir(), HOME_NAME), ...others, ...installed],
    environment: simulatedEnvironment(),
    refusalOf: (path) =>
      isAtHome(path)
        ? new CannotCheck(
            `The subject tried to write to ${path}, in the real home folder, by a way that the simulated one does not cover.`,
            'Have it write under `dir`, or under os.homedir().',
          )
        : undefined,
  };
}

/** Where the command of `powercut run` finds its folders. */
export interface CommandPlaces {
  readonly binds: readonly Bind[];
  readonly cwd: string;
}

/** A command may write only to its binds, to devices and to the real temporary folder. */
export function commandLayout({ binds, cwd }: CommandPlaces): Layout {
  const temporary = bindsAt(os.tmpdir(), undefined);
  const refusalOf = (path: string): CannotCheck | undefined => {
    const place = innermost([...binds, ...temporary], bindPath(path));
    if (place ? temporary.includes(place) : isDevice(path)) return undefined;
    if (!place) return wroteElsewhere(path);
    return place.folder ? wroteThroughLink(path) : wroteToInstallation(path);
  };
  return { binds, cwd, environment: simulatedEnvironment(), refusalOf };
}

export function isDevice(path: string): boolean {
  return DEVICES.test(path);
}

function wroteThroughLink(path: string): CannotCheck {
  return new CannotCheck(
    `The command writes to ${path} through a link that lies outside its folders, and so would reach the real file.`,
    'Give it the path without that link.',
  );
}

function wroteToInstallation(path: string): CannotCheck {
  return new CannotCheck(
    `The command writes to ${path}, among installed programs, which it may only read.`,
    'Run powercut in a small folder that holds that path, or have the command write somewhere else.',
  );
}

export function wroteElsewhere(path: string): CannotCheck {
  return new CannotCheck(
    `The command writes to ${path}, which is neither in the working folder nor in its own empty home.`,
    'Run powercut in a folder that holds that path, or have the command write somewhere else.',
  );
}

/** The real home, and those of its folders that the environment has moved out of it. */
export function homeFolders(): string[] {
  const named = Object.keys(IN_HOME).flatMap((name) => process.env[name] || []);
  return [...new Set([os.homedir(), ...named])];
}

/** One bind for each spelling of a real folder. Nothing can be bound over the root. */
export function bindsAt(path: string, folder: string | undefined): Bind[] {
  const spellings = new Set([resolve(path), withoutLinks(resolve(path))]);
  return [...spellings].filter((it) => it !== dirname(it)).map((it) => ({ path: bindPath(it), folder }));
}

/** A real path as a bind holds it. */
export function bindPath(path: string): string {
  return Buffer.from(toKernel(path)).toString('latin1');
}

/** Follows the links in as much of the path as exists. */
export function withoutLinks(path: string): string {
  try {
    return outsideBoot(() => realpathSync.native(path));
  } catch {
    return path === dirname(path) ? path : join(withoutLinks(dirname(path)), basename(path));
  }
}

/** Where these programs, Node and powercut are installed. An empty home must not hide a program from itself. */
export function installationsOf(files: readonly string[]): string[] {
  const home = withoutLinks(os.homedir());
  const places = [...files, OWN_FILE].flatMap((given) => {
    const file = withoutLinks(given);
    const above = foldersAbove(file).filter((folder) => !isWithin(bindPath(home), bindPath(folder)));
    const root =
      above.findLast((folder) => ['node_modules', '.pnpm'].includes(basename(folder))) ??
      above.find((folder) => existsSync(join(folder, 'package.json')));
    const packages = foldersAbove(file).map((folder) => join(folder, 'node_modules'));
    return [root ?? file, ...packages.filter((folder) => existsSync(folder))];
  });
  return [...new Set([...places, process.execPath])];
}

/** The nearest first. */
function foldersAbove(path: string): string[] {
  return path === dirname(path) ? [] : [dirname(path), ...foldersAbove(dirname(path))];
}

/** Gives this process the variables, until the result is called. */
export function setEnvironment(variables: Readonly<Record<string, string>>): () => void {
  const before = Object.keys(variables).map((name) => [name, process.env[name]] as const);
  Object.assign(process.env, variables);
  return () => {
    for (const [name, value] of before) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  };
}
