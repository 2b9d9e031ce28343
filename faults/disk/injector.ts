export interface FallibleWrite {
  readonly offset: number;
  readonly length: number;
  /** The size of the file before it. */
  readonly size: number;
  /** The offsets of the pages inside the file that it reaches, and that have no block yet. */
  readonly holes?: readonly number[] | undefined;
}

/** A call that could be made to fail. */
export interface FallibleCall {
  readonly call: 'create' | 'mkdir' | 'symlink' | 'link' | 'unlink' | 'rename' | 'write' | 'fsync';
  readonly path: string;
  /** Whether the call needs space even on a filesystem that overwrites in place. */
  readonly grows: boolean;
  readonly write?: FallibleWrite;
  /** For a flush: whether the file has pages that a failure would abandon. */
  readonly dirty?: boolean;
  /** Set where a real program makes the call: whether it can be given a plain error, once, or none at all. */
  readonly reach?: 'error' | 'none';
}

export type InjectedCode = 'ENOSPC' | 'EIO' | 'EPERM' | 'EBUSY';

export type CallFailure =
  | { readonly type: 'error'; readonly code: InjectedCode; readonly reverts?: boolean }
  | { readonly type: 'short'; readonly written: number }
  | { readonly type: 'dropped' };

/** Decides what, if anything, goes wrong with a call. */
export type FaultInjector = (call: FallibleCall) => CallFailure | undefined;

/** What the disk throws. The caller turns it into the error that the subject's API would give, so it needs no stack. */
export class DiskError {
  readonly code: InjectedCode;

  constructor(code: InjectedCode) {
    this.code = code;
  }
}
