import { constants } from 'node:os';
import { getSystemErrorMap } from 'node:util';
import { present } from '../../base/invariant.ts';
import { DiskError } from '../../faults/disk/injector.ts';
import { Errno, type ErrnoCode } from '../kernel/errno.ts';
import { noteSimulatedFailure } from '../process/escapes.ts';

const SYSTEM_ERRORS = new Map([...getSystemErrorMap()].map(([errno, [code, text]]) => [code, { errno, text }]));

/** A failed request. It becomes an `Error` only if it reaches the subject. */
export class RequestFailure {
  readonly code: string;
  readonly syscall: string;
  readonly path: string | undefined;
  readonly dest: string | undefined;

  constructor(code: string, syscall: string, path?: string, dest?: string) {
    this.code = code;
    this.syscall = syscall;
    this.path = path;
    this.dest = dest;
  }

  toError(withStack: boolean): Error {
    const { code, syscall, path, dest } = this;
    const { errno, text } = present(SYSTEM_ERRORS.get(code), 'Node knows each code');
    const paths = (path === undefined ? '' : ` '${path}'`) + (dest === undefined ? '' : ` -> '${dest}'`);
    const limit = Error.stackTraceLimit;
    if (!withStack) Error.stackTraceLimit = 0;
    const error: NodeJS.ErrnoException & { dest?: string } = new Error(`${code}: ${text}, ${syscall}${paths}`);
    Error.stackTraceLimit = limit;
    error.errno = errno;
    error.code = code;
    error.syscall = syscall;
    if (path !== undefined) noteSimulatedFailure((error.path = path));
    if (dest !== undefined) error.dest = dest;
    return error;
  }
}

export function isSystemFailure(thrown: unknown): thrown is Errno | DiskError {
  return thrown instanceof Errno || thrown instanceof DiskError;
}

/** The code of a failure on either disk. Anything else, such as a refusal, is thrown on. */
export function codeOf(thrown: unknown): string {
  if (thrown instanceof RequestFailure || isSystemFailure(thrown)) return thrown.code;
  const { code, syscall } = thrown as NodeJS.ErrnoException;
  if (code !== undefined && syscall) return code;
  throw thrown;
}

export function codedError(code: string, message: string, Kind: ErrorConstructor = Error): Error {
  return Object.assign(new Kind(message), { code });
}

/** What rm and cp throw for a condition that they find themselves. */
export function systemError(
  code: string,
  title: string,
  info: { code: ErrnoCode; message: string; path: string; syscall: string },
): Error {
  const { path, syscall } = info;
  const errno = constants.errno[info.code];
  const error = codedError(code, `${title}: ${syscall} returned ${info.code} (${info.message}) ${path}`);
  Object.defineProperty(error, 'name', { value: 'SystemError', writable: true, configurable: true });
  return Object.assign(error, { info: { ...info, errno }, errno, syscall, path });
}

export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (!signal?.aborted) return;
  const error = new Error('The operation was aborted', { cause: signal.reason });
  throw Object.assign(error, { code: 'ABORT_ERR', name: 'AbortError' });
}
