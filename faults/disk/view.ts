/** A file's identity. It never changes, and is the same object in every boot of a history. */
export interface Inode {
  readonly id: number;
  readonly kind: 'file' | 'directory' | 'symlink';
  /** Where a symbolic link points, as a byte string. */
  readonly target?: string | undefined;
  /** Set on the second device, which holds the temporary folder. */
  readonly isTemporary?: true;
  /** For a real directory that is read through: whether it has this name, and nobody has looked that up yet. */
  readonly isUnseen?: (name: string) => boolean;
}

/** `mode` is the permission bits alone. Times are in milliseconds. */
type FileAttribute = 'mode' | 'uid' | 'gid' | 'atime' | 'mtime' | 'ctime' | 'birthtime';

/**
 * What is noted on the root, so that a recovery can ask for it as for anything else that it depends on. `powerCuts` is
 * how many the disk has been through: a program can tell by the kernel's boot id. The others are those of run/.
 */
type Note = 'powerCuts' | 'printed' | 'generation';

export type Attribute = FileAttribute | Note;

/**
 * The questions that a disk answers. Names are byte strings: one latin1 character for each byte.
 *
 * After a crash an answer may be a choice, and every choice multiplies the search. Ask only what the caller will see.
 */
export interface View {
  lookup(directory: Inode, name: string): Inode | undefined;
  /** Sorted, without `.` and `..`. With `folded`, only the names that fold to it, and no others are decided. */
  list(directory: Inode, folded?: string): readonly string[];
  size(file: Inode): number;
  /** The range lies within the file's size. The result may be shared: copy it before the subject gets it. */
  read(file: Inode, offset: number, length: number): Buffer;
  attribute(inode: Inode, key: Attribute): number;
  /** How many names a file has. This decides all of them, so ask only when the count is really used. */
  links(file: Inode): number;
  /** The one question that is not about the disk. It goes this way so that it is cached and decided like the others. */
  isPidReused?(question: string): boolean;
}

export const ROOT: Inode = { id: 1, kind: 'directory' };

/** The name, in the disk's root, of the folder that the subject gets as `dir`. */
export const DIR_NAME = 'disk';

/** The names of the folders that a disk with a home has beside it. */
export const HOME_NAME = 'home';
export const TEMPORARY_NAME = 'tmp';

export const PAGE = 4096;
