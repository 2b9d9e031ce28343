/** Every code is explained in docs/store-format.md. */
export type StoreErrorCode =
  | 'INVALID_ARGUMENT'
  | 'INVALID_MUTATION'
  | 'INVALID_VALUE'
  | 'NOT_FOUND'
  | 'ALREADY_EXISTS'
  | 'NODE_HAS_EDGES'
  | 'IDEMPOTENCY_CONFLICT'
  | 'SEQUENCE_CONFLICT'
  | 'LIMIT_EXCEEDED'
  | 'CLOSED'
  | 'READ_ONLY'
  | 'WRITER_BUSY'
  | 'NOT_ADMITTED'
  | 'NOT_A_STORE'
  | 'IO_ERROR'
  | 'COMMIT_UNCERTAIN'
  | 'UNSUPPORTED_VERSION'
  | 'CURRENT_MISSING'
  | 'CURRENT_INVALID'
  | 'MANIFEST_INVALID'
  | 'FILE_MISSING'
  | 'LENGTH_MISMATCH'
  | 'DIGEST_MISMATCH'
  | 'BASE_INVALID'
  | 'RUN_TORN'
  | 'RUN_TRUNCATED'
  | 'RUN_REORDERED'
  | 'RUN_DUPLICATED'
  | 'RUN_MISSING'
  | 'RUN_CHECKSUM'
  | 'RUN_FOREIGN'
  | 'RUN_INVALID';

const MAX_MESSAGE_LENGTH = 1024;

interface Details {
  readonly cause?: unknown;
  readonly limit?: string | undefined;
  readonly mutation?: number | undefined;
}

/** The one error that the store throws. It never holds an id, label, key or value of the graph. */
export class StoreError extends Error {
  override readonly name = 'StoreError';
  readonly code: StoreErrorCode;
  /** `false`: the call changed nothing. `'unknown'`: it may or may not survive a crash; retry it to settle that. */
  readonly committed: false | 'unknown';
  /** The limit that was passed, for `LIMIT_EXCEEDED`. */
  declare readonly limit?: string;
  /** The index of the mutation at fault. */
  declare readonly mutation?: number;

  constructor(code: StoreErrorCode, message: string, { cause, limit, mutation }: Details = {}) {
    super(message.slice(0, MAX_MESSAGE_LENGTH), cause === undefined ? undefined : { cause });
    this.code = code;
    this.committed = code === 'COMMIT_UNCERTAIN' ? 'unknown' : false;
    if (limit !== undefined) this.limit = limit;
    if (mutation !== undefined) this.mutation = mutation;
  }
}

/** The `errno` name of an error from the operating system, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === 'string' && /^E[A-Z0-9]+$/.test(code) ? code : undefined;
}

/** The `errno` name behind an `IO_ERROR`. */
export function causeCode(error: unknown): string | undefined {
  return error instanceof StoreError && error.code === 'IO_ERROR' ? systemCode(error.cause) : undefined;
}

/** Whether an error says that stored bytes are wrong, gone or unreadable, and not that this process lacks something. */
export function isDamage(error: unknown): error is StoreError {
  if (!(error instanceof StoreError)) return false;
  return /^(CURRENT|MANIFEST|FILE|LENGTH|DIGEST|BASE|RUN)_/.test(error.code) || causeCode(error) === 'EIO';
}

/** The same error, with more to say. */
export function withRemark(error: StoreError, remark: string): StoreError {
  return new StoreError(error.code, `${error.message}; ${remark}`, error);
}

/** Turns an error from the operating system into `IO_ERROR`, and leaves any other as it is. */
export function typed(error: unknown): unknown {
  return systemCode(error) ? new StoreError('IO_ERROR', (error as Error).message, { cause: error }) : error;
}

export function withTypedErrors<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw typed(error);
  }
}

/** Runs `work`, and gives nothing if the operating system answers with one of `codes`. */
export function ignoring<T>(codes: readonly string[] | 'any', work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    const code = systemCode(error);
    if (code !== undefined && (codes === 'any' || codes.includes(code))) return undefined;
    throw error;
  }
}

/** Calls `visit` on each mutation, and names the one at fault in any error. The first has the index `first`. */
export function eachMutation<T>(mutations: readonly T[], visit: (mutation: T, index: number) => void, first = 0): void {
  let index = first;
  try {
    for (; index < first + mutations.length; index++) visit(mutations[index - first]!, index);
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    throw new StoreError(error.code, `mutations[${index}]: ${error.message}`, { limit: error.limit, mutation: index });
  }
}

/** Says that any damage which `read` finds is a checkpoint's. */
export function inCheckpoint<T>(read: () => T): T {
  try {
    return withTypedErrors(read);
  } catch (error) {
    if (!isDamage(error)) throw error;
    throw withRemark(error, 'this is in a checkpoint, which you can drop');
  }
}
