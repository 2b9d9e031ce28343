/**
 * Searches one share here, and each other share in a process of its own. A thread would not do: a subject must behave
 * in every worker as it does here, and only a main thread can be stopped in a spin.
 */
import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Tinypool } from 'tinypool';
import { CannotCheck } from '../../base/cannot-check.ts';
import { present } from '../../base/invariant.ts';
import type { Harness } from '../../histories/execute/harness.ts';
import { nondeterministic } from '../../histories/execute/refusals.ts';
import { Counterexamples } from '../../histories/search/counterexamples.ts';
import type { CoverageData } from '../../histories/search/coverage.ts';
import { isWatchingForSpins } from '../../simulator/watchdog/heartbeat.ts';
import type { Settings } from '../options.ts';
import type { Source } from '../source.ts';
import { Coordinator } from './coordinator.ts';
import { planForWorker, type WorkerError, type WorkerReply, type WorkerTask } from './messages.ts';
import { haveSameCalls, joinedCoverage, searchShare, type ShardResult } from './shard-result.ts';
import { ReachedHome } from '../../simulator/process/layout.ts';
import { NotSimulated } from '../../simulator/kernel/not-simulated.ts';

const EXTENSION = extname(new URL(import.meta.url).pathname);
const WORKER = new URL(`worker${EXTENSION}`, import.meta.url);
/** The flags of Node's that a subject may need. The rest, such as `--test` or `--inspect`, are for this process only. */
const SHARED_FLAG =
  /^--((max-old-space-size|stack-size|conditions)=|expose-gc$|experimental-(sqlite|wasm-.+|vm-modules)$)/;

let running: Tinypool | undefined;

export async function searchInWorkers(harness: Harness, source: Source, settings: Settings): Promise<ShardResult> {
  const { workers, first, signal } = settings;
  // The checks of a process take turns, so a pool that is still there belongs to one that a spin cut off.
  void running?.destroy();
  const pool = newPool(workers - 1);
  running = pool;
  const coordinator = new Coordinator(settings);

  const shares: Promise<ShardResult<CoverageData>>[] = [
    searchShare(harness, planForWorker(settings, 0, coordinator.ownLink)),
  ];
  for (let worker = 1; worker < workers; worker++) {
    const reply = pool.run(taskFor(worker, harness, source, settings), { channel: coordinator.channelOf(worker) });
    shares.push(reply.then(resultIn, workerEnded));
  }
  const settled = await Promise.allSettled(shares.map((share) => coordinator.follow(share)));
  running = undefined;
  await pool.destroy();

  const results = settled.flatMap((result, worker) => {
    if (result.status === 'fulfilled') return [result.value];
    // A signal to the whole process group may end a worker before it has begun to listen.
    if (worker > 0 && signal?.aborted) return [];
    throw result.reason;
  });
  if (harness.machine.traits.deterministic && !haveSameCalls(results))
    throw nondeterministic('with no fault, two workers had different operations or made different calls');
  const coverage = joinedCoverage(results);
  const counterexamples = Counterexamples.joining(results.map((result) => result.counterexamples));
  if (results.length < workers) coverage.stopped = 'interrupt';
  // Under `first`, the workers stop each other as an interrupt would.
  if (coverage.stopped && first && counterexamples.length > 0 && !signal?.aborted) coverage.stopped = 'findings';
  return { coverage, counterexamples, calls: results[0]?.calls };
}

function newPool(size: number): Tinypool {
  const pool = new Tinypool({
    filename: WORKER.href,
    runtime: 'child_process',
    serialization: 'advanced',
    // Without it a worker has no environment, and the subject may be another program there.
    env: { ...process.env } as Record<string, string>,
    minThreads: size,
    maxThreads: size,
    execArgv: [
      ...process.execArgv.filter((flag) => SHARED_FLAG.test(flag)),
      ...(EXTENSION === '.ts' ? ['--import', pathToFileURL(createRequire(WORKER).resolve('tsx')).href] : []),
    ],
  });
  // A worker that ends also fails its task, and that is where it is told.
  pool.on('error', () => {});
  return pool;
}

function taskFor(worker: number, { machine }: Harness, { url }: Source, settings: Settings): WorkerTask {
  const promise = typeof settings.promise === 'function' ? undefined : settings.promise;
  return {
    url: present(url, 'workers are refused a scenario object').href,
    worker,
    workerId: process.pid + worker,
    stopsSpins: isWatchingForSpins(),
    home: machine.traits.hasHome ?? false,
    settings: { ...settings, promise, signal: undefined, onProgress: undefined },
  };
}

function resultIn(reply: WorkerReply): ShardResult<CoverageData> {
  if ('error' in reply) throw revived(reply.error);
  return reply;
}

function workerEnded(error: unknown): never {
  throw new CannotCheck(
    `A worker ended before it had a result: ${(error as Error).message}.`,
    'It may have run out of memory. Check again with fewer `workers`.',
  );
}

function revived({ message, stack, cause, isCannotCheck, isNotSimulated, reachedHome }: WorkerError): Error {
  if (reachedHome) return new ReachedHome(reachedHome);
  const error = isCannotCheck ? new (isNotSimulated ? NotSimulated : CannotCheck)('', '', { cause }) : new Error();
  return Object.assign(error, { message, stack });
}
