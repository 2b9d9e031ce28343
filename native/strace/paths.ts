import { posix } from 'node:path';
import type { Slot } from '../../faults/disk/effects.ts';
import { textOfName, textOfNames } from '../../faults/disk/tree.ts';
import { DIR_NAME, ROOT, type Inode, type View } from '../../faults/disk/view.ts';
import { realPath } from '../real-folder.ts';
import type { Bind } from '../../faults/disk/binds.ts';

/** Where a path leads. Names are byte strings. */
export interface TracedPath {
  readonly parent: TracedPath | undefined;
  readonly name: string;
  /** Set on the recorded disk, unless the name is scratch. */
  readonly slot?: Slot | undefined;
  /** Unset off the recorded disk, and for a name that is missing, scratch, a socket or a pipe. */
  readonly inode?: Inode | undefined;
  readonly mounted: boolean;
  /** At a bind: the path of what it shows. */
  readonly source?: string | undefined;
}

export const TOP: TracedPath = { parent: undefined, name: '', mounted: false };

const MOST_SYMLINKS = 40;
const DESCRIPTOR_LINK = /^\/(?:dev|proc\/(self|thread-self|\d+))\/fd\/(\d+)(?=\/|$)/;
const PROCESS_CWD = /^\/proc\/(self|thread-self|\d+)\/cwd(?=\/|$)/;
const STANDARD_STREAMS = ['/dev/stdin', '/dev/stdout', '/dev/stderr'];

/** What the links under /proc point to: a descriptor of a process or, without one, its working directory. */
export type ProcLink = (pid: number | undefined, descriptor?: number) => TracedPath | undefined;

/** Walks paths as the kernel does, asking the disk about each name on the way. */
export class Paths {
  /** Symbolic links that the subject made off the disk, which may lead onto it. */
  readonly outsideLinks: Map<string, string> = new Map();
  /** By inode id: where a rename put a file that a descriptor or a working directory may still hold. */
  readonly moved: Map<number, TracedPath> = new Map();
  readonly #mount: string;
  readonly #root: string;
  readonly #mountName: string;
  #binds: readonly Bind[] = [];
  #boundNames: ReadonlySet<string> = new Set();
  readonly #isScratch: (path: string) => boolean;

  /**
   * `mount` is the real folder that stands for the disk's root, as a byte string. `root` is where this process finds the
   * subject's `/`, if that has mounts of its own.
   */
  constructor(mount: string, isScratch: (path: string) => boolean, root = '') {
    this.#root = root;
    this.#mount = mount;
    this.#mountName = posix.basename(mount);
    this.#isScratch = isScratch;
  }

  /** From now on these real paths lead onto the disk. */
  bind(binds: readonly Bind[]): void {
    this.#binds = binds;
    this.#boundNames = new Set(binds.map(({ path }) => posix.basename(path)));
  }

  resolve(view: View, from: TracedPath, path: string, follow: boolean, procLink: ProcLink, links = 0): TracedPath {
    let place = path.startsWith('/') ? TOP : from;
    if (STANDARD_STREAMS.includes(path)) path = `/dev/fd/${STANDARD_STREAMS.indexOf(path)}`;
    const magic = DESCRIPTOR_LINK.exec(path) ?? PROCESS_CWD.exec(path);
    if (magic && (follow || magic[0] !== path)) {
      place = procLink(Number(magic[1]) || undefined, magic[2] === undefined ? undefined : Number(magic[2])) ?? TOP;
      path = path.slice(magic[0].length);
    }
    const names = path.split('/');
    for (const [index, name] of names.entries()) {
      if (name === '' || name === '.') continue;
      if (name === '..') {
        place = this.#current(place).parent ?? TOP;
        continue;
      }
      const parent = place;
      place = this.#child(view, parent, name);
      const target = place.mounted ? place.inode?.target : this.#outsideTarget(place);
      if (target !== undefined && (follow || index < names.length - 1) && links < MOST_SYMLINKS) {
        return this.resolve(view, parent, [target, ...names.slice(index + 1)].join('/'), follow, procLink, links + 1);
      }
    }
    return place;
  }

  absolute(place: TracedPath): string {
    const { parent, name, source } = this.#current(place);
    return source ?? (parent ? `${this.absolute(parent)}/${name}` : '');
  }

  /** The path by which this process reaches it. */
  real(place: TracedPath): Buffer {
    return realPath(this.#root + this.absolute(place));
  }

  /** Relative to `dir`, as a byte string. */
  relative(place: TracedPath): string {
    return this.absolute(place).slice(`${this.#mount}/${DIR_NAME}/`.length);
  }

  text(place: TracedPath): string {
    return textOfPath(this.#mount, this.absolute(place));
  }

  /** The path by which the subject came there. */
  #asSeen(place: TracedPath): string {
    const { parent, name } = this.#current(place);
    return parent ? `${this.#asSeen(parent)}/${name}` : '';
  }

  #bound(view: View, parent: TracedPath, name: string): TracedPath | undefined {
    const seen = `${this.#asSeen(parent)}/${name}`;
    const bind = this.#binds.find(({ path }) => path === seen);
    if (!bind?.folder) return bind && { parent, name, mounted: false, source: seen };
    return {
      parent,
      name,
      mounted: true,
      inode: view.lookup(ROOT, bind.folder),
      source: `${this.#mount}/${bind.folder}`,
    };
  }

  #child(view: View, parent: TracedPath, name: string): TracedPath {
    const bound = this.#boundNames.has(name) && this.#bound(view, parent, name);
    if (bound) return bound;
    if (!parent.mounted) {
      const mounted = name === this.#mountName && `${this.absolute(parent)}/${name}` === this.#mount;
      return { parent, name, mounted, inode: mounted ? ROOT : undefined };
    }
    const unrecorded = { parent, name, mounted: true };
    if (parent.inode?.kind !== 'directory' || this.#isScratch(this.text(unrecorded))) return unrecorded;
    return { ...unrecorded, slot: { directory: parent.inode, name }, inode: view.lookup(parent.inode, name) };
  }

  #outsideTarget(place: TracedPath): string | undefined {
    return this.outsideLinks.size > 0 ? this.outsideLinks.get(this.absolute(place)) : undefined;
  }

  #current(place: TracedPath): TracedPath {
    return (place.inode && this.moved.get(place.inode.id)) ?? place;
  }
}

/** A real path as people read it, relative to `dir`. */
export function textOfPath(mount: string, path: string): string {
  const dir = `${mount}/${DIR_NAME}`;
  if (path.startsWith(`${dir}/`)) return textOfName(path.slice(dir.length + 1));
  return path.startsWith(`${mount}/`)
    ? textOfNames(path.slice(mount.length + 1).split('/'))
    : textOfName(posix.relative(dir, path));
}
