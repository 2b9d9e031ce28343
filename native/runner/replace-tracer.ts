/** A strace cannot be given other options, but a halted program can be handed to a new one. */
import { readFileSync } from 'node:fs';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { present } from '../../base/invariant.ts';
import { attach, type Tracing } from './launch.ts';
import type { TracedChild } from './traced-child.ts';
import { sendSignal } from './workspace.ts';

const PATIENCE_MS = 5000;

/** `forbidden` if the system lets no strace attach to a running process. Unless it is `done`, the child is of no more use. */
export type Replacement = 'done' | 'failed' | 'forbidden';

/** The child must be `replaceable`. From this call on, a thread of it that is stopped stays so until the new strace is there. */
export async function replaceTracer(child: TracedChild, tracing: Tracing): Promise<Replacement> {
  const resting = new Set<number>();
  child.held = resting;
  // The interpreter may be in the middle of a call.
  await nextTurn();
  const outcome = await swap(child, tracing, resting).catch((): Replacement => 'failed');
  child.held = undefined;
  if (outcome !== 'done') child.abandon('The process could not be handed to another strace.');
  else for (const pid of child.interpreter.processes()) sendSignal(pid, 'SIGCONT');
  return outcome;
}

async function swap(child: TracedChild, tracing: Tracing, resting: ReadonlySet<number>): Promise<Replacement> {
  const { interpreter } = child;
  const all = (holds: (thread: number) => boolean): boolean => [...interpreter.tasks.keys()].every(holds);
  const halted = new Set<number>();
  await until(child, () => {
    child.catchUp();
    for (const pid of interpreter.processes()) {
      if (!halted.has(pid)) sendSignal(pid, 'SIGSTOP');
      halted.add(pid);
    }
    return all((thread) => resting.has(thread));
  });

  const old = tracerOf(present(interpreter.root, 'the trace has begun'));
  if (old > 0) sendSignal(old, 'SIGKILL');
  await until(child, () => all((thread) => tracerOf(thread) === 0));

  const strace = attach([...interpreter.processes()], tracing, child.target);
  child.attached = strace;
  strace.on('error', () => {}).unref();
  await until(child, () => strace.exitCode !== null || all((thread) => tracerOf(thread) === strace.pid));
  return strace.exitCode === null ? 'done' : 'forbidden';
}

async function until(child: TracedChild, condition: () => boolean): Promise<void> {
  const deadline = performance.now() + PATIENCE_MS;
  while (!condition()) {
    if (child.fate || performance.now() > deadline) throw new Error('It did not come about.');
    await sleep(1);
  }
}

function tracerOf(thread: number): number {
  return Number(/^TracerPid:\s*(\d+)/m.exec(readFileSync(`/proc/${thread}/status`, 'latin1'))?.[1]);
}
