/**
 * One child under strace. A step's result comes back over a pipe, and its calls come through the trace, in which the
 * child marks where each step ends. A step is over when both its reply and its mark are here. The trace is read on
 * meanwhile: if its pipe filled up, strace would hold every thread, and with them the reply.
 */
import type { ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { present } from '../../base/invariant.ts';
import type { StepResult } from '../../faults/machine.ts';
import type { Interpreter } from '../strace/interpreter.ts';
import type { StepEnd } from '../strace/ordering.ts';
import type { StraceEvent } from '../strace/parser.ts';
import { TracePipe } from '../strace/pipe.ts';
import type { TracedTask } from '../strace/tasks.ts';
import { stopsAfter, type TraceTarget, type Tracing } from './launch.ts';
import { MARK, unsendable, type Reply, type RunnerRequest, type Runner, type RunnerStep } from './protocol.ts';
import { sendSignal } from './workspace.ts';

const POLL_MS = 3;
const LONGEST_TURN_MS = 50;
const TRACED_MARK = `"${Buffer.from(MARK).toString('hex').replace(/../g, '\\x$&')}"`;

/** How a step ended. One that was skipped, hung or died has no reply and no mark. */
export interface StepReport {
  readonly result: StepResult;
  readonly reply?: Reply;
  readonly mark?: StepEnd | undefined;
}

interface Pending {
  readonly deadline: number;
  readonly ended: (report: StepReport) => void;
  readonly refused: (error: unknown) => void;
}

export class TracedChild {
  readonly interpreter: Interpreter;
  readonly tracing: Tracing;
  readonly target: TraceTarget;
  /** The processes that loading the scenario started. They serve every boot. */
  residents: ReadonlySet<number> = new Set();
  /** Whether the last reply told of timers, sockets or calls that are left. */
  busy = false;
  /** Set when the child is of no more use. */
  fate: StepResult | undefined;
  /** Called when the interpreter has seen exactly the calls made up to the end of a step. */
  atMark: ((runner: TracedTask) => StepEnd | undefined) | undefined;
  /** While this is set, a process that stops is not told to go on. It collects the threads that are at rest. */
  held: Set<number> | undefined;
  /** The strace that has taken the first one's place. */
  attached: ChildProcess | undefined;
  readonly #process: ChildProcess;
  readonly #runner: Runner;
  readonly #request: (request: RunnerRequest) => void;
  readonly #pipe: TracePipe;
  readonly #pending = new Map<number, Pending>();
  readonly #replies: Reply[] = [];
  readonly #marks: (StepEnd | undefined)[] = [];
  #lastId = 0;
  #lastStopAt = 0;
  #polling = false;
  #isClosed = false;
  #ending: string | undefined;
  #errorOutput = '';

  constructor(
    start: () => ChildProcess,
    runner: Runner,
    tracing: Tracing,
    target: TraceTarget,
    interpreter: Interpreter,
  ) {
    this.interpreter = interpreter;
    this.tracing = tracing;
    this.target = target;
    this.#runner = runner;
    this.#pipe = new TracePipe(target.output);
    const child = start();
    this.#process = child;
    child.stderr?.on('data', (text) => (this.#errorOutput = `${this.#errorOutput}${text}`.slice(-2000)));
    this.#request = runner.connect(child, (reply) => {
      this.#replies.push(reply);
      this.#pump();
    });
    child.on('close', () => (this.#isClosed = true)).on('error', () => {});
    // While a step runs, the polling keeps this process alive.
    for (const handle of [child, child.channel, ...child.stdio.map((it) => it as Socket | null)]) handle?.unref();
  }

  /** All that must end with it, as `kill` takes them. A strace that has attached may wait for ever if it is left. */
  get pids(): number[] {
    const { pid, exitCode, signalCode } = this.attached ?? {};
    const attached = pid !== undefined && exitCode === null && signalCode === null ? [pid] : [];
    if (this.#isClosed) return attached;
    return [...this.interpreter.processes(), -present(this.#process.pid, 'strace has started'), ...attached];
  }

  send(step: RunnerStep, timeout: number, ended: Pending['ended'], refused: Pending['refused']): void {
    if (this.fate) return ended({ result: this.fate });
    if (this.#runner.skips(step)) return ended({ result: { status: 'returned', value: undefined } });
    try {
      this.#request({ id: ++this.#lastId, step });
    } catch (error) {
      return refused(unsendable('An operation', 'to', (error as Error).message));
    }
    this.#pending.set(this.#lastId, { deadline: performance.now() + timeout, ended, refused });
    // The child has stopped at the write of its last reply.
    if (this.tracing.stops) this.#lastStopAt = performance.now();
    if (!this.#polling) this.#schedule();
  }

  run(step: RunnerStep, timeout: number): Promise<StepResult> {
    return new Promise((resolve, reject) => this.send(step, timeout, ({ result }) => resolve(result), reject));
  }

  /** Interprets what background work has done since the last step ended. */
  catchUp(): void {
    const end = performance.now() + LONGEST_TURN_MS;
    while (!this.fate && performance.now() < end) {
      if (!this.#takeEvent()) break;
    }
  }

  /** Ends the steps that are under way, which could not go on as they would have. */
  abandon(reason: string): void {
    this.#settleAll({ status: 'died', error: new Error(reason) });
  }

  end(): void {
    this.fate ??= { status: 'hung' };
    for (const pid of this.pids) sendSignal(pid, 'SIGKILL');
    this.#pipe.close();
    for (const stream of this.#process.stdio) stream?.destroy();
  }

  #schedule(): void {
    this.#polling = true;
    const poll = (): void => {
      this.#pump();
      const now = performance.now();
      if ([...this.#pending.values()].some(({ deadline }) => deadline < now)) this.#settleAll({ status: 'hung' });
      else if (this.#isClosed && this.#pending.size > 0) this.#died(this.#ending ?? 'ended');
      if (this.#pending.size > 0) this.#schedule();
      else this.#polling = false;
    };
    const isInDemand = performance.now() - Math.max(this.#pipe.crowdedAt, this.#lastStopAt) < POLL_MS;
    if (isInDemand) setImmediate(poll);
    else setTimeout(poll, this.tracing.stops ? 1 : POLL_MS);
  }

  #pump(): void {
    try {
      const end = performance.now() + LONGEST_TURN_MS;
      this.#deliver();
      while (this.#pending.size > 0 && performance.now() < end) {
        if (!this.#takeEvent()) break;
      }
    } catch (error) {
      this.fate = { status: 'died', error };
      for (const { refused } of this.#takePending()) refused(error);
    }
  }

  /** Gives whether there was one. */
  #takeEvent(): boolean {
    const event = this.#pipe.next();
    if (!event) return false;
    const { interpreter } = this;
    const runner = this.#markedBy(event);
    if (runner) {
      interpreter.requireAllFollowed();
      this.#marks.push(this.atMark?.(runner));
    } else interpreter.accept(event);

    if (event.type === 'stopped') this.held?.add(event.pid);
    else if (event.type === 'exit' && event.pid === interpreter.root) this.#ending = event.how;
    else if (event.type === 'call' && this.tracing.stops && stopsAfter(event) && !this.held) {
      // The stop was sent before this line was printed. This ends it, or takes it back if it has yet to begin.
      sendSignal(event.pid, 'SIGCONT');
      this.#lastStopAt = performance.now();
    }
    this.#deliver();
    return true;
  }

  #markedBy(event: StraceEvent): TracedTask | undefined {
    const isMark = event.type === 'call' && event.pid === this.interpreter.root && event.args.includes(TRACED_MARK);
    return isMark ? this.interpreter.tasks.get(event.pid) : undefined;
  }

  #deliver(): void {
    while (this.#marks.length > 0) {
      const reply = this.#replies.shift();
      if (!reply) return;
      this.#answer(reply, this.#marks.shift());
    }
    if (this.#ending && !this.fate) this.#died(this.#ending);
  }

  #answer(reply: Reply, mark: StepEnd | undefined): void {
    const { id, result, fields, busy } = reply;
    this.busy = busy;
    if (result.status === 'unsendable') throw unsendable('The state that read returned', 'from', result.reason);
    if ('error' in result && result.error instanceof Error) Object.assign(result.error, fields);
    if (result.status === 'died' || this.fate) return this.#settleAll(result);
    const pending = present(this.#pending.get(id), 'a reply answers a request');
    this.#pending.delete(id);
    try {
      pending.ended({ result, reply, mark });
    } catch (error) {
      pending.refused(error);
    }
  }

  #died(how: string): void {
    this.abandon(`The process ${how.replace(/^killed/, 'was killed')}\n${this.#errorOutput}`.trim());
  }

  #settleAll(fate: StepResult): void {
    this.fate ??= fate;
    for (const { ended } of this.#takePending()) ended({ result: this.fate });
  }

  #takePending(): Pending[] {
    const pending = [...this.#pending.values()];
    this.#pending.clear();
    return pending;
  }
}
