// What each process of the pool runs.
import { CannotCheck } from '../../base/cannot-check.ts';
import { present } from '../../base/invariant.ts';
import { installFs } from '../../simulator/fs/install.ts';
import { installRuntime } from '../../simulator/process/install.ts';
import { watchForSpins } from '../../simulator/watchdog/heartbeat.ts';
import { harnessed } from '../open-machine.ts';
import type { Progress } from '../option-types.ts';
import { loadSource } from '../source.ts';
import { planForWorker, type Instruction, type WorkerError, type WorkerReply, type WorkerTask } from './messages.ts';
import { searchShare } from './shard-result.ts';
import { ReachedHome } from '../../simulator/process/layout.ts';
import { NotSimulated } from '../../simulator/kernel/not-simulated.ts';

installFs();
installRuntime();

const send = present(process.send?.bind(process), 'a worker has a parent');
// A subject that looks for a parent to talk to must find none, as in any other check.
delete process.send;
process.on('disconnect', () => process.exit());
// Ctrl-C reaches the whole process group, and the caller decides what it means.
process.on('SIGINT', () => {});

export default async function work(task: WorkerTask): Promise<WorkerReply> {
  const controller = new AbortController();
  const stop = (): void => controller.abort();
  let isFailing = false;
  process.on('message', (instruction: Partial<Instruction>) => {
    isFailing ||= instruction.isFailing === true;
    if (instruction.stop) stop();
  });
  process.on('SIGTERM', stop);
  process.env.POWERCUT_WORKER_ID = String(task.workerId);
  if (task.stopsSpins) watchForSpins();
  const onProgress = (progress: Progress): void => {
    send(progress);
  };
  try {
    onProgress({ states: 0, recoveries: 0, failing: 0 });
    const source = await loadSource(task.url, { timeout: task.settings.timeout }, task.home);
    const promise = present(
      task.settings.promise ?? source.scenario.promise,
      'a promise is handed on or is the scenario’s',
    );
    const settings = { ...task.settings, promise };
    const link = { signal: controller.signal, onProgress, isFailingElsewhere: (): boolean => isFailing };
    return await harnessed(source, settings, async (harness) => {
      const { coverage, ...found } = await searchShare(harness, planForWorker(settings, task.worker, link));
      return { ...found, coverage: coverage.toData() };
    });
  } catch (thrown) {
    return { error: plainError(thrown) };
  } finally {
    process.off('SIGTERM', stop);
  }
}

function plainError(thrown: unknown): WorkerError {
  const { message, stack, cause } = thrown instanceof Error ? thrown : new Error(String(thrown));
  const plainCause =
    cause instanceof Error ? Object.assign(new Error(cause.message), { stack: cause.stack }) : undefined;
  const reachedHome = thrown instanceof ReachedHome ? thrown.path : undefined;
  return {
    message,
    stack,
    cause: plainCause,
    isCannotCheck: thrown instanceof CannotCheck,
    isNotSimulated: thrown instanceof NotSimulated,
    reachedHome,
  };
}
