/** One way for one call to go wrong. */
export interface IoFault {
  readonly fault: 'enospc' | 'eio' | 'lost-flush';
  /** How many bytes a short write takes. */
  readonly written?: number;
  /** The error, if not EIO or ENOSPC. */
  readonly code?: InjectedCode;
  /**
   * How long the disk stays full: for this call, until the rest of a short write has failed too, until the next operation,
   * or until the reopen. A file is busy for a moment.
   */
  readonly lasts?: 'call' | 'rest' | 'moment' | 'operation' | 'boot';
  /** Whether a failed flush throws the new bytes out of the page cache at once. */
  readonly reverts?: boolean;
  /** The call, if it is not a writing one. Those are counted apart, as the first release did not count them at all. */
  readonly strikes?: FallibleCall['call'];
}

const WRITING_CALLS = ['create', 'mkdir', 'symlink', 'link', 'rename', 'write', 'fsync'] as const;

export function isWriting({ call }: Pick<FallibleCall, 'call'>): boolean {
  return (WRITING_CALLS as readonly string[]).includes(call);
}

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
  readonly call:
    | (typeof WRITING_CALLS)[number]
    | 'unlink'
    | 'rmdir'
    | 'truncate'
    | 'open'
    | 'read'
    | 'readdir'
    | 'stat';
  readonly path: string;
  /** Whether the call needs space even on a filesystem that overwrites in place. */
  readonly grows: boolean;
  readonly write?: FallibleWrite;
  /** For a flush: whether the file has pages that a failure would abandon. */
  readonly dirty?: boolean;
  /** Set where a real program makes the call: whether an error or a short write can be brought about there. */
  readonly reach?: ((fault: IoFault) => boolean) | undefined;
}

/** The name of an errno. */
export type InjectedCode = string;

/** `picked` is set at the call where a fault strikes, and not at those that a full disk refuses later. */
export type CallFailure = { readonly picked?: IoFault } & (
  | { readonly type: 'error'; readonly code: InjectedCode; readonly reverts?: boolean; readonly tellsAll?: boolean }
  | { readonly type: 'short'; readonly written: number }
  | { readonly type: 'dropped' }
);

/** Decides what, if anything, goes wrong with a call. */
export type FaultInjector = (call: FallibleCall) => CallFailure | undefined;

/** What the disk throws. The caller turns it into the error that the subject's API would give, so it needs no stack. */
export class DiskError {
  readonly code: InjectedCode;

  constructor(code: InjectedCode) {
    this.code = code;
  }
}
