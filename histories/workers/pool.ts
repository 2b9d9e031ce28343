import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Tinypool } from 'tinypool';
import { CannotCheck } from '../../base/cannot-check.ts';
import { isWatchingForSpins } from '../../simulator/watchdog/guard.ts';
import type { Settings } from '../input/settings.ts';
import type { Lab } from '../run/lab.ts';
import type { Hooks } from '../search/search.ts';
import { emptyTally } from '../search/tally.ts';
import { Crew } from './crew.ts';
import { joinParts, partOf, searchPart, type Part } from './part.ts';
import type { Answer, Task } from './worker.ts';

const EXTENSION = extname(new URL(import.meta.url).pathname);
const WORKER = new URL(`worker${EXTENSION}`, import.meta.url);
/** The flags of Node's that a subject may need. The rest, such as `--test` or `--inspect`, are for this process only. */
const SHARED_FLAG =
  /^--((max-old-space-size|stack-size|conditions)=|expose-gc$|experimental-(sqlite|wasm-.+|vm-modules)$)/;

let running: Tinypool | undefined;

/**
 * Searches one part here, and each other part in a process of its own. A thread would not do: a subject must behave
 * in every worker as it does here, and only a main thread can be stopped in a spin.
 */
export async function searchInWorkers(lab: Lab, settings: Settings, hooks: Hooks): Promise<Part> {
  const { workers, first } = settings;
  const pool = new Tinypool({
    filename: WORKER.href,
    runtime: 'child_process',
    serialization: 'advanced',
    minThreads: workers - 1,
    maxThreads: workers - 1,
    execArgv: [
      ...process.execArgv.filter((flag) => SHARED_FLAG.test(flag)),
      ...(EXTENSION === '.ts' ? ['--import', pathToFileURL(createRequire(WORKER).resolve('tsx')).href] : []),
    ],
  });
  // A worker that ends also fails its task, and that is where it is told.
  pool.on('error', () => {});
  const crew = new Crew(workers, hooks, first);
  // The checks of a process take turns, so a pool that is still there belongs to one that a spin cut off.
  void running?.destroy();
  running = pool;

  const here = searchPart(lab, { ...settings, shard: partOf(settings, 0) }, crew.hooksOfFirst);
  const elsewhere = Array.from({ length: workers - 1 }, async (_, place): Promise<Part> => {
    const task: Task = {
      url: lab.source.url!.href,
      seat: process.pid + place + 1,
      stopsSpins: isWatchingForSpins(),
      // A function is the scenario's own, which the worker has too.
      settings: {
        ...settings,
        promise: typeof settings.promise === 'function' ? undefined : settings.promise,
        shard: partOf(settings, place + 1),
      },
    };
    const answer: Answer = await pool.run(task, { channel: crew.channelOf(place + 1) }).catch(ended);
    if ('error' in answer) throw revived(answer.error);
    return answer;
  });
  const results = await Promise.allSettled([here, ...elsewhere].map((part) => crew.follow(part)));
  running = undefined;
  await pool.destroy();

  const parts = results.map((result, place): Part => {
    if (result.status === 'fulfilled') return result.value;
    // A signal to the whole process group may end a worker before it has begun to listen.
    if (place === 0 || !hooks.signal?.aborted) throw result.reason;
    return { tally: { ...emptyTally(), stopped: 'interrupt' }, calls: undefined };
  });
  const { tally, calls } = joinParts(parts, lab.strict);
  // Under `first`, the workers stop each other as an interrupt would.
  const wasStopped = parts.some((part) => part.tally.stopped === 'interrupt');
  const hasFirst = first && tally.suspects.length > 0 && !hooks.signal?.aborted;
  const stopped = !wasStopped ? tally.stopped : hasFirst ? 'findings' : 'interrupt';
  return { tally: { ...tally, stopped }, calls };
}

function ended(error: unknown): never {
  throw new CannotCheck(
    `A worker ended before it had a result: ${(error as Error).message}.`,
    'It may have run out of memory. Check again with fewer `workers`.',
  );
}

function revived({ message, stack, cause, isCannotCheck }: Extract<Answer, { error: unknown }>['error']): Error {
  const error = isCannotCheck ? new CannotCheck('', '', { cause }) : new Error();
  return Object.assign(error, { message, stack });
}
