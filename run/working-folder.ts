/**
 * The real working folder as the bottom of a disk. It is only ever read, and each name only once something asks for it,
 * so a large tree costs nothing. What has been read is kept, since a view may never change its answer.
 */
import type { Stats } from 'node:fs';
import { posix, sep } from 'node:path';
import { CannotCheck } from '../base/cannot-check.ts';
import { present } from '../base/invariant.ts';
import { isWithin } from '../faults/disk/binds.ts';
import { foldName } from '../faults/disk/spelling.ts';
import { textOfName } from '../faults/disk/tree.ts';
import { DIR_NAME, ROOT, type Attribute, type Inode, type View } from '../faults/disk/view.ts';
import { byteString, realPath } from '../native/real-folder.ts';
import { real } from '../simulator/fs/real-fs.ts';
import { toKernel } from '../simulator/kernel/host-paths.ts';

const MOST_ENTRIES_COPIED = 10_000;
const MOST_MEGABYTES_COPIED = 200;
const LARGEST_KEPT = 2 ** 26;

/** Paths are byte strings. */
interface RealEntry {
  readonly path: string;
  readonly stats: Stats;
  readonly children: Map<string, Inode | undefined>;
  names?: readonly string[];
  bytes?: Buffer;
}

export interface FolderOptions {
  /** Paths in it that do not show. */
  readonly hidden: readonly string[];
  /** Paths in it that show as empty folders, since something else is bound there. */
  readonly covered: readonly string[];
  /** Whether a link that leads out of the folder shows as what it leads to. */
  readonly followsLinksOut: boolean;
}

export class WorkingFolder implements View {
  /** The root's `generation`. A recovery that has asked for it is not taken for one of another generation. */
  generation = 0;
  readonly #path: string;
  readonly #hidden: ReadonlySet<string>;
  readonly #covered: ReadonlySet<string>;
  readonly #followsLinksOut: boolean;
  readonly #entries = new Map<number, RealEntry>();
  /** By device and inode number: files that have several names. */
  readonly #linked = new Map<string, Inode>();
  readonly #top: Inode;

  constructor(folder: string, { hidden, covered, followsLinksOut }: FolderOptions) {
    this.#path = slashed(byteString(folder));
    this.#hidden = new Set(hidden.map(byteString).map(slashed));
    this.#covered = new Set(covered.map(byteString).map(slashed));
    this.#followsLinksOut = followsLinksOut;
    const top = this.#inodeAt(this.#path);
    if (top?.kind !== 'directory')
      throw new CannotCheck(`The working folder ${folder} is not there.`, 'Run the command again with `powercut run`.');
    this.#top = top;
  }

  lookup(directory: Inode, name: string): Inode | undefined {
    if (directory.id === ROOT.id) return name === DIR_NAME ? this.#top : undefined;
    const { path, children } = this.#entryOf(directory);
    if (!children.has(name))
      children.set(name, this.list(directory).includes(name) ? this.#inodeAt(posix.join(path, name)) : undefined);
    return children.get(name);
  }

  list(directory: Inode, folded?: string): readonly string[] {
    if (folded !== undefined) return this.list(directory).filter((name) => foldName(name) === folded);
    if (directory.id === ROOT.id) return [DIR_NAME];
    const entry = this.#entryOf(directory);
    return (entry.names ??= this.#namesIn(entry.path));
  }

  size(file: Inode): number {
    return this.#entryOf(file).stats.size;
  }

  read(file: Inode, offset: number, length: number): Buffer {
    const entry = this.#entryOf(file);
    if (entry.stats.size > LARGEST_KEPT) return readRange(entry.path, offset, length);
    entry.bytes ??= readRange(entry.path, 0, entry.stats.size);
    return entry.bytes.subarray(offset, offset + length);
  }

  attribute(inode: Inode, key: Attribute): number {
    if (key === 'generation') return this.generation;
    const { stats } = this.#entryOf(inode.id === ROOT.id ? this.#top : inode);
    if (key === 'mode') return inode.id === ROOT.id ? 0o755 : stats.mode & 0o7777;
    if (key === 'uid' || key === 'gid') return stats[key];
    // Reading a file moves its real access time.
    if (key === 'atime' || key === 'mtime') return stats.mtimeMs;
    return key === 'ctime' || key === 'birthtime' ? stats[`${key}Ms`] : 0;
  }

  links(file: Inode): number {
    return this.#entryOf(file).stats.nlink;
  }

  /** Where an inode really is, if a link led there from the folder. */
  pathOutside({ id }: Inode): string | undefined {
    const path = this.#entries.get(id)?.path;
    return path === undefined || isWithin(path, this.#path) ? undefined : textOfName(path);
  }

  /** A program under strace needs a copy of the whole folder. Gives the refusal if that is too much. */
  refusalToCopy(): CannotCheck | undefined {
    const directories = [this.#top];
    let [entries, bytes] = [0, 0];
    for (const directory of directories) {
      const names = this.list(directory);
      entries += names.length;
      if (entries > MOST_ENTRIES_COPIED) return this.#tooLarge(`${MOST_ENTRIES_COPIED.toLocaleString('en')} files`);
      for (const inode of names.map((name) => this.lookup(directory, name))) {
        if (inode?.kind === 'directory') directories.push(inode);
        else if (inode?.kind === 'file') bytes += this.size(inode);
      }
      if (bytes > MOST_MEGABYTES_COPIED * 1e6) return this.#tooLarge(`${MOST_MEGABYTES_COPIED} MB`);
    }
    return undefined;
  }

  #tooLarge(limit: string): CannotCheck {
    return new CannotCheck(
      `The working folder ${textOfName(this.#path)} holds more than ${limit}, which is the limit for the copy that a program under strace works on.`,
      'Run powercut in a smaller folder that holds only the files that the command needs, and name the program by its absolute path.',
    );
  }

  #entryOf({ id }: Inode): RealEntry {
    return present(this.#entries.get(id), 'only its own inodes are asked of the working folder');
  }

  /** Sockets, pipes and devices do not show. */
  #namesIn(path: string): string[] {
    if (this.#covered.has(path)) return [];
    const entries = unlessForbidden(() =>
      real.readdirSync(realPath(path), { encoding: 'buffer', withFileTypes: true }),
    );
    return (entries ?? [])
      .filter((entry) => entry.isFile() || entry.isDirectory() || entry.isSymbolicLink())
      .map(({ name }) => (name as unknown as Buffer).toString('latin1'))
      .filter((name) => !this.#hidden.has(posix.join(path, name)))
      .sort();
  }

  #inodeAt(path: string): Inode | undefined {
    const stats = unlessForbidden(() => real.lstatSync(realPath(path)));
    // A name that cannot be looked at shows as a file that nobody may read.
    if (!stats) return this.#add(path, Object.assign(real.statSync('/'), { size: 0, mode: 0 }), { kind: 'file' });
    if (stats.isSymbolicLink()) return this.#throughLink(path) ?? this.#add(path, stats, linkAt(path));
    if (stats.isDirectory()) return this.#add(path, stats, { kind: 'directory' });
    if (stats.nlink < 2) return this.#add(path, stats, { kind: 'file' });
    const key = `${stats.dev} ${stats.ino}`;
    const inode = this.#linked.get(key) ?? this.#add(path, stats, { kind: 'file' });
    this.#linked.set(key, inode);
    return inode;
  }

  #throughLink(path: string): Inode | undefined {
    if (!this.#followsLinksOut) return undefined;
    const end = unlessForbidden(() => slashed(real.realpathSync(realPath(path), 'latin1')));
    if (end === undefined || (isWithin(end, this.#path) && isWithin(path, this.#path))) return undefined;
    const stats = real.statSync(realPath(end));
    return stats.isFile() || stats.isDirectory() ? this.#inodeAt(end) : undefined;
  }

  /** Ids count down from -1, below those of every boot. */
  #add(path: string, stats: Stats, made: Pick<Inode, 'kind' | 'target'>): Inode {
    const entry: RealEntry = { path, stats, children: new Map() };
    const id = -1 - this.#entries.size;
    this.#entries.set(id, entry);
    return made.kind === 'directory' ? { id, ...made, isUnseen: (name) => !entry.children.has(name) } : { id, ...made };
  }
}

/** Windows takes either separator, and paths are compared here as text. */
function slashed(path: string): string {
  return path.replaceAll(sep, '/');
}

function linkAt(path: string): Pick<Inode, 'kind' | 'target'> {
  return { kind: 'symlink', target: toKernel(real.readlinkSync(realPath(path), 'latin1')) };
}

/** Zeros stand for what cannot be read, which the file's mode keeps from the command too. */
function readRange(path: string, offset: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  const descriptor = unlessForbidden(() => real.openSync(realPath(path), 'r'));
  if (descriptor === undefined) return bytes;
  try {
    for (let done = 0, count = 1; done < length && count > 0; done += count)
      count = real.readSync(descriptor, bytes, done, length - done, offset + done);
    return bytes;
  } finally {
    real.closeSync(descriptor);
  }
}

/** Nothing if the user may not look there, or the name leads nowhere. */
function unlessForbidden<Result>(look: () => Result): Result | undefined {
  try {
    return look();
  } catch (error) {
    if (['EACCES', 'EPERM', 'ENOENT', 'ELOOP', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? ''))
      return undefined;
    throw error;
  }
}
