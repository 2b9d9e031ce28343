// The long-lived process that runs a native scenario's steps under strace.
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { present } from '../../base/invariant.ts';
import type { Subject } from '../../faults/machine.ts';
import { Activity } from './activity.ts';
import { MARK, type Reply, type RunnerRequest, type RunnerStep } from './protocol.ts';

const BACKGROUND_MS = 2000;
const RELEASE_MS = 100;

const [source, dir] = process.argv.splice(-2) as [string, string];
process.execArgv = [];
const send = present(process.send?.bind(process), 'the child has a channel');
// A subject that finds `send` takes itself for a cluster worker.
delete process.send;
const home = process.cwd();
// Shows the working directory in the trace.
process.chdir(home);

let subject: Subject & { scratch?: unknown };
let opened: { system: unknown } | undefined;
let resourcesAtRest = Infinity;
const activity = new Activity();

function hasResources(): boolean {
  return process.getActiveResourcesInfo().length > resourcesAtRest;
}

async function waitWhile(condition: () => boolean, milliseconds: number): Promise<void> {
  const end = performance.now() + milliseconds;
  while (condition() && performance.now() < end) await nextTurn();
}

/** Our own loader, which costs time and memory, takes what Node cannot: TypeScript, top-level await, `file#member`. */
async function load(): Promise<Subject> {
  const url = new URL(source);
  try {
    const loaded = url.hash ? undefined : (createRequire(url)(fileURLToPath(url)) as Subject & { default?: Subject });
    if (loaded) return loaded.default ?? loaded;
  } catch {
    // If the module itself is at fault, it fails again below.
  }
  const { loadPlain } = await import('../../simulator/loader/load-plain.ts');
  return (await loadPlain(url)) as Subject;
}

function openSystem(): unknown {
  return present(opened, 'open came first').system;
}

async function close(): Promise<void> {
  const closing = opened;
  opened = undefined;
  if (closing) await subject.close?.(closing.system);
}

async function perform(step: RunnerStep): Promise<unknown> {
  switch (step.name) {
    case 'load':
      subject = await load();
      // Node makes this handle on first use, and it would then pass for the subject's.
      process.stderr.on('error', () => {});
      await nextTurn();
      resourcesAtRest = process.getActiveResourcesInfo().length;
      activity.watch();
      return subject.scratch ?? [];
    case 'ping':
      return;
    case 'setup':
      opened = undefined;
      await subject.setup?.({ dir, fs });
      return;
    case 'open':
      opened = undefined;
      opened = { system: await subject.open({ dir, fs }) };
      return;
    case 'apply':
      await subject.apply(openSystem(), step.operation);
      return;
    case 'read':
      return subject.read(openSystem());
    case 'close': {
      await close();
      const awaited = step.waitsForTimers ? /^(FSReq|Timeout)/ : /^FSReq/;
      return waitWhile(() => process.getActiveResourcesInfo().some((type) => awaited.test(type)), BACKGROUND_MS);
    }
    case 'release':
      if (step.closes) await close().catch(() => {});
      await waitWhile(() => {
        activity.clearTimers();
        return hasResources();
      }, RELEASE_MS);
      if (process.cwd() !== home) process.chdir(home);
      return;
    case 'collect':
      opened = undefined;
      globalThis.gc?.();
      return nextTurn();
  }
}

function reply(id: number, result: Reply['result'], fields?: object): void {
  const busy = activity.hasMadeTimers || hasResources() || process.cwd() !== home;
  const seen = { busy, ...activity.take() };
  fs.existsSync(MARK);
  try {
    send({ id, result, fields, ...seen } satisfies Reply);
  } catch (error) {
    const reason = (error as Error).message;
    const plain = 'error' in result ? { ...result, error: String(result.error) } : { status: 'unsendable', reason };
    send({ id, result: plain, ...seen });
  }
}

function fail(id: number, status: 'threw' | 'died', error: unknown): void {
  const fields = Object.entries(error instanceof Error ? error : {}).filter(([, value]) => Object(value) !== value);
  reply(id, { status, error }, Object.fromEntries(fields));
}

process.on('message', ({ id, step }: RunnerRequest) => {
  perform(step).then(
    (value) => reply(id, { status: 'returned', value }),
    (error: unknown) => fail(id, 'threw', error),
  );
});
process.on('uncaughtException', (error) => {
  const subjectHandlesIt = process.listenerCount('uncaughtException') > 1;
  if (!subjectHandlesIt) fail(0, 'died', error);
});
