/** What a command sees of the user's folders: the working one as it is, and an empty home but for the programs in it. */
import { existsSync, lstatSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join } from 'node:path';
import type { CannotCheck } from '../base/cannot-check.ts';
import { present } from '../base/invariant.ts';
import { innermost, isWithin, type Bind } from '../faults/disk/binds.ts';
import { Disk } from '../faults/disk/disk.ts';
import { DIR_NAME, HOME_NAME, ROOT } from '../faults/disk/view.ts';
import { realPath } from '../native/real-folder.ts';
import { toHost } from '../simulator/kernel/host-paths.ts';
import { bindPath, bindsAt, commandLayout, installationsOf, withoutLinks } from '../simulator/process/layout.ts';
import { searchPath, type Command } from './command.ts';
import type { RunRequest } from './request.ts';
import { WorkingFolder } from './working-folder.ts';
import type { Layout } from '../simulator/process/context.ts';

export class Folders {
  readonly path: string;
  /** As `$PWD` spells it, which may be through links. */
  readonly pathInShell: string;
  readonly working: WorkingFolder;
  readonly binds: readonly Bind[];
  readonly layout: Layout;
  /** Set if `node_modules` is shown as it is, read-only, since with it the folder is too large to copy. */
  readonly refusalToCopyAll: CannotCheck | undefined;
  readonly #home = withoutLinks(homedir());

  /** `isCopied` if some command runs under strace. */
  constructor({ folder, out }: RunRequest, commands: readonly Command[], isCopied: boolean) {
    const path = withoutLinks(folder);
    this.path = path;
    const { PWD = path } = process.env;
    this.pathInShell = isAbsolute(PWD) && withoutLinks(PWD) === path ? PWD : path;
    const workingWithout = (shown: readonly string[]): WorkingFolder => {
      const covered = [...shown, ...(this.#home === path ? [] : [this.#home])];
      return new WorkingFolder(path, { hidden: [withoutLinks(out)], covered, followsLinksOut: !isCopied });
    };
    const whole = workingWithout([]);
    this.refusalToCopyAll = isCopied ? whole.refusalToCopy() : undefined;
    const shown = this.refusalToCopyAll ? [join(path, 'node_modules')].filter(isPlainFolder) : [];
    this.working = shown.length > 0 ? workingWithout(shown) : whole;
    const refusal = this.refusalToCopyAll && this.working.refusalToCopy();
    if (refusal) throw refusal;

    const bound = [...bindsAt(this.pathInShell, DIR_NAME), ...bindsAt(homedir(), HOME_NAME)];
    const isCovered = (bind: Bind): boolean => innermost(bound, bind.path)?.folder === HOME_NAME;
    const installed = installationsIn(commands, isCopied).flatMap((it) => bindsAt(it, undefined));
    this.binds = [...bound, ...installed.filter(isCovered), ...shown.flatMap((it) => bindsAt(it, undefined))];
    this.layout = commandLayout({ binds: this.binds, cwd: path });
  }

  /** The disk before the setup. Home holds only the places at which something else is bound. */
  firstDisk(): Disk {
    const disk = Disk.withHome(new Disk(this.working, 0));
    const home = bindPath(this.#home);
    for (const { path } of this.binds.filter((bind) => isWithin(bind.path, home) && bind.path !== home)) {
      const names = path.slice(home.length + 1).split('/');
      let directory = present(disk.lookup(ROOT, HOME_NAME), 'the disk has a home');
      for (const [at, name] of names.entries()) {
        const kind = at === names.length - 1 && statSync(realPath(toHost(path))).isFile() ? 'file' : 'directory';
        directory =
          disk.lookup(directory, name) ?? disk.create({ directory, name }, { kind, mode: 0o755 }, `~/${name}`);
      }
    }
    return disk;
  }
}

function isPlainFolder(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
}

function installationsIn(commands: readonly Command[], isCopied: boolean): string[] {
  const files = commands.flatMap(({ program, script }) => [script?.file ?? [], program ?? []].flat());
  // A shell may start any program, and one in `bin` has its libraries beside that.
  const bins = isCopied
    ? [...searchPath(), ...[...files, process.execPath].map((it) => dirname(withoutLinks(it)))]
    : [];
  const prefixes = bins.flatMap((bin) => (basename(bin) === 'bin' ? [bin, join(dirname(bin), 'lib')] : []));
  const places = [...installationsOf(files), ...prefixes, ...(isCopied ? searchPath() : [])];
  const existing = places.filter((path) => isAbsolute(path) && existsSync(path)).map(withoutLinks);
  const distinct = [...new Set(existing)].filter((path) => path !== withoutLinks(homedir()));
  return distinct.filter(
    (path) => !distinct.some((outer) => outer !== path && isWithin(bindPath(path), bindPath(outer))),
  );
}
