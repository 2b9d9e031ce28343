// What each process of the pool runs.
import { CannotCheck } from '../../base/cannot-check.ts';
import { installFs } from '../../simulator/fs/install.ts';
import { installRuntime } from '../../simulator/process/install.ts';
import { watchForSpins } from '../../simulator/watchdog/guard.ts';
import type { Progress } from '../input/options.ts';
import type { Settings } from '../input/settings.ts';
import { loadSource } from '../input/source.ts';
import { withLab } from '../run/lab.ts';
import { searchPart, type Part } from './part.ts';

export interface Task {
  readonly url: string;
  /** Differs by one from each neighbour's, so that native subjects spread over the cores. */
  readonly seat: number;
  readonly stopsSpins: boolean;
  readonly settings: Omit<Settings, 'promise'> & { readonly promise: Settings['promise'] | undefined };
}

export interface Order {
  readonly stop: boolean;
  readonly isFailing: boolean;
}

/** The pool would flatten a thrown error, so it is returned. */
export type Answer =
  | Part
  | { readonly error: Pick<Error, 'message' | 'stack' | 'cause'> & { readonly isCannotCheck: boolean } };

installFs();
installRuntime();

const send = process.send!.bind(process);
// A subject that looks for a parent to talk to must find none, as in any other check.
delete process.send;
process.on('disconnect', () => process.exit());
// Ctrl-C reaches the whole process group, and the caller decides what it means.
process.on('SIGINT', () => {});

export default async function work({ url, seat, stopsSpins, settings }: Task): Promise<Answer> {
  const controller = new AbortController();
  const stop = (): void => controller.abort();
  let isFailing = false;
  process.on('message', (order: Partial<Order>) => {
    isFailing ||= order.isFailing === true;
    if (order.stop) stop();
  });
  process.on('SIGTERM', stop);
  process.env.POWERCUT_WORKER_ID = String(seat);
  if (stopsSpins) watchForSpins();
  const hooks = {
    signal: controller.signal,
    onProgress: (progress: Progress): void => void send(progress),
    isFailingElsewhere: (): boolean => isFailing,
  };
  try {
    hooks.onProgress({ states: 0, recoveries: 0, failing: 0 });
    const source = await loadSource(url, settings.timeout);
    const whole = { ...settings, promise: settings.promise ?? source.scenario.promise! };
    return await withLab(source, whole.seed, (lab) => searchPart(lab, whole, hooks), whole.timeout);
  } catch (thrown) {
    const { message, stack, cause } = thrown instanceof Error ? thrown : new Error(String(thrown));
    const plainCause =
      cause instanceof Error ? Object.assign(new Error(cause.message), { stack: cause.stack }) : undefined;
    return { error: { message, stack, cause: plainCause, isCannotCheck: thrown instanceof CannotCheck } };
  } finally {
    process.off('SIGTERM', stop);
  }
}
