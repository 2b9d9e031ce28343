export type ErrnoCode =
  | 'EACCES'
  | 'EBADF'
  | 'EBUSY'
  | 'EEXIST'
  | 'EFBIG'
  | 'EINVAL'
  | 'EIO'
  | 'EISDIR'
  | 'ELOOP'
  | 'EMFILE'
  | 'ENAMETOOLONG'
  | 'ENOENT'
  | 'ENOSPC'
  | 'ENOTDIR'
  | 'ENOTEMPTY'
  | 'ENOTSUP'
  | 'EPERM'
  | 'EXDEV';

/** A system call's failure. It is not an `Error`, since most are expected and a stack costs more than the call. */
export class Errno {
  readonly code: ErrnoCode;

  constructor(code: ErrnoCode) {
    this.code = code;
  }
}

export function fail(code: ErrnoCode): never {
  throw new Errno(code);
}
