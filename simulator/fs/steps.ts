import type { Kernel } from '../kernel/kernel.ts';
import type { BootContext } from '../process/context.ts';
import { codeOf } from './errors.ts';
import { SystemRequest } from './system-request.ts';

export type Form = 'sync' | 'callback' | 'promise';

/** One call of the subject's. */
export interface Job {
  readonly boot: BootContext;
  readonly kernel: Kernel;
  readonly form: Form;
  readonly site: string | undefined;
  readonly stack?: readonly string[] | undefined;
}

/** What a call waits for: its next request's turn, the subject's own promise, or branches that run side by side. */
export type Wait = SystemRequest | Promise<unknown> | Steps<void>[];

/** A call, written once for all forms. It checks its arguments before its first wait. The sync form waits for nothing. */
export type Steps<T> = Generator<Wait, T, unknown>;

/** One request to libuv. Its error will name the call and the paths. */
export function request<T>(
  syscall: string,
  path: string | undefined,
  dest: string | undefined,
  perform: () => T,
): Steps<T> {
  return awaitRequest(new SystemRequest(syscall, path, dest, perform));
}

export function onPath<T>(
  syscall: string,
  path: { readonly given: string },
  perform: () => T,
  onlyReads = false,
): Steps<T> {
  const made = new SystemRequest(syscall, path.given, undefined, perform);
  made.onlyReads = onlyReads;
  return awaitRequest(made);
}

export function onDescriptor<T>(syscall: string, fd: number, perform: () => T, isSlow = false): Steps<T> {
  const made = new SystemRequest(syscall, fd, undefined, perform);
  made.isSlow = isSlow;
  return awaitRequest(made);
}

/** A request whose work its caller does afterwards. No fault strikes it, and it commutes with nothing. */
export function nextTurn(): Steps<void> {
  return request('nothing', undefined, undefined, () => {});
}

function* awaitRequest<T>(made: SystemRequest<T>): Steps<T> {
  yield made;
  return made.result();
}

/** Gives nothing in place of a failure with this code. */
export function* unless<T>(code: string, steps: Steps<T>): Steps<T | undefined> {
  try {
    return yield* steps;
  } catch (thrown) {
    if (codeOf(thrown) !== code) throw thrown;
    return undefined;
  }
}

export function* awaited<T>(value: T | PromiseLike<T>): Steps<T> {
  return (yield Promise.resolve(value)) as T;
}
