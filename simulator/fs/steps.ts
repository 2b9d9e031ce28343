import type { Kernel } from '../kernel/kernel.ts';
import type { BootContext } from '../process/context.ts';
import { codeOf, RequestFailure, isSystemFailure } from './errors.ts';

export type Form = 'sync' | 'callback' | 'promise';

/** One call of the subject's. */
export interface Job {
  readonly boot: BootContext;
  readonly kernel: Kernel;
  readonly form: Form;
  readonly site: string | undefined;
}

/** What a call waits for: its next request's turn, the subject's own promise, or branches that run side by side. */
export type Wait = 'request' | 'flush' | Promise<unknown> | Steps<void>[];

/** A call, written once for all forms. It checks its arguments before its first wait. The sync form waits for nothing. */
export type Steps<T> = Generator<Wait, T, unknown>;

/** Set in the thread of a process that shares the disk with others, and so must wait for its turn before each request. */
export const interception: {
  perform?: <T>(syscall: string, path: string | undefined, perform: () => T) => T;
  /** Hears of each call that the process makes after its end. */
  whenDead?: () => void;
} = {};

/** One request to libuv. The first three arguments are what its error will name. */
export function* request<T>(
  syscall: string,
  path: string | undefined,
  dest: string | undefined,
  perform: () => T,
  wait: Wait = 'request',
): Steps<T> {
  yield wait;
  try {
    return interception.perform ? interception.perform(syscall, path, perform) : perform();
  } catch (thrown) {
    throw isSystemFailure(thrown) ? new RequestFailure(thrown.code, syscall, path, dest) : thrown;
  }
}

export function onPath<T>(syscall: string, path: { readonly given: string }, perform: () => T): Steps<T> {
  return request(syscall, path.given, undefined, perform);
}

export function onDescriptor<T>(syscall: string, perform: () => T, wait?: Wait): Steps<T> {
  return request(syscall, undefined, undefined, perform, wait);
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
