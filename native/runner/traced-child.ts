import type { ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { present } from '../../base/invariant.ts';
import type { StepResult } from '../../faults/machine.ts';
import { MARK, unsendable, type Reply, type Request, type Runner, type RunnerStep } from './protocol.ts';
import type { Interpreter } from '../strace/interpreter.ts';
import type { StraceEvent } from '../strace/parser.ts';
import type { TracePipe } from '../strace/pipe.ts';
import { kill } from './workspace.ts';

const POLL_MS = 3;
const LONGEST_TURN_MS = 50;
const TRACED_MARK = `"${Buffer.from(MARK).toString('hex').replace(/../g, '\\x$&')}"`;

interface Pending {
  readonly deadline: number;
  /** Called when the interpreter has seen exactly the calls made up to the end of the step. */
  readonly ended: (result: StepResult) => void;
  readonly refused: (error: unknown) => void;
}

/** One child under strace. It sends steps there, and feeds the trace to the interpreter in step with the replies. */
export class TracedChild {
  readonly interpreter: Interpreter;
  /** The processes that loading the scenario started. They serve every boot. */
  residents: ReadonlySet<number> = new Set();
  /** Whether the last reply told of timers, sockets or calls that are left. */
  busy = false;
  /** Set when the child is of no more use. */
  fate: StepResult | undefined;
  readonly #strace: ChildProcess;
  readonly #runner: Runner;
  readonly #request: (request: Request) => void;
  readonly #pipe: TracePipe;
  readonly #pending = new Map<number, Pending>();
  readonly #replies: Reply[] = [];
  #lastId = 0;
  #polling = false;
  #straceEnded = false;
  #errorOutput = '';

  constructor(strace: ChildProcess, runner: Runner, pipe: TracePipe, interpreter: Interpreter) {
    this.#strace = strace;
    this.#pipe = pipe;
    this.interpreter = interpreter;
    strace.stderr?.on('data', (text) => (this.#errorOutput = `${this.#errorOutput}${text}`.slice(-2000)));
    this.#runner = runner;
    this.#request = runner.connect(strace, (reply) => {
      this.#replies.push(reply);
      this.#pump();
    });
    strace.on('close', () => (this.#straceEnded = true)).on('error', () => {});
    // While a step runs, the polling keeps this process alive.
    for (const handle of [strace, strace.channel, ...strace.stdio.map((it) => it as Socket | null)]) handle?.unref();
  }

  /** The process group of strace and the child, as `kill` takes it. */
  get group(): number {
    return -present(this.#strace.pid, 'strace has started');
  }

  send(step: RunnerStep, timeout: number, ended: Pending['ended'], refused: Pending['refused']): void {
    if (this.fate) return ended(this.fate);
    if (this.#runner.skips(step)) return ended({ status: 'returned', value: undefined });
    try {
      this.#request({ id: ++this.#lastId, step });
    } catch (error) {
      return refused(unsendable('An operation', 'to', (error as Error).message));
    }
    this.#pending.set(this.#lastId, { deadline: performance.now() + timeout, ended, refused });
    if (!this.#polling) this.#schedule();
  }

  run(step: RunnerStep, timeout: number): Promise<StepResult> {
    return new Promise((resolve, reject) => this.send(step, timeout, resolve, reject));
  }

  /** Interprets what background work has done since the last step ended. Returns how many events that was. */
  catchUp(): number {
    let count = 0;
    const end = performance.now() + LONGEST_TURN_MS;
    while (!this.fate && performance.now() < end && this.#step()) count++;
    return count;
  }

  end(): void {
    this.fate ??= { status: 'hung' };
    if (!this.#straceEnded) for (const pid of [...this.interpreter.processes(), this.group]) kill(pid);
    this.#pipe.close();
    for (const stream of this.#strace.stdio) stream?.destroy();
  }

  #schedule(): void {
    this.#polling = true;
    const poll = (): void => {
      this.#pump();
      const now = performance.now();
      if ([...this.#pending.values()].some(({ deadline }) => deadline < now)) this.#settleAll({ status: 'hung' });
      else if (this.#straceEnded) this.#died('ended');
      if (this.#pending.size > 0) this.#schedule();
      else this.#polling = false;
    };
    if (performance.now() - this.#pipe.crowdedAt < POLL_MS) setImmediate(poll);
    else setTimeout(poll, POLL_MS);
  }

  #pump(): void {
    try {
      const end = performance.now() + LONGEST_TURN_MS;
      while (this.#pending.size > 0 && performance.now() < end) {
        if (!this.#step()) break;
      }
    } catch (error) {
      this.fate = { status: 'died', error };
      for (const { refused } of this.#takePending()) refused(error);
    }
  }

  /** Takes one event, unless there is none, or it is a mark whose reply has not come yet. */
  #step(): boolean {
    const event = this.#pipe.peek();
    if (!event) return false;
    const isMark = this.#isMark(event);
    const reply = isMark ? this.#replies.shift() : undefined;
    if (isMark && !reply) return false;
    this.#pipe.advance();
    if (reply) this.#deliver(reply);
    else this.interpreter.accept(event);
    if (event.type === 'exit' && event.pid === this.interpreter.root) this.#died(event.how);
    return true;
  }

  #isMark(event: StraceEvent): boolean {
    return event.type === 'call' && event.pid === this.interpreter.root && event.args.includes(TRACED_MARK);
  }

  #deliver({ id, result, fields, busy }: Reply): void {
    this.busy = busy;
    if (result.status === 'unsendable') throw unsendable('The state that read returned', 'from', result.reason);
    if ('error' in result && result.error instanceof Error) Object.assign(result.error, fields);
    if (result.status === 'died') return this.#settleAll(result);
    const pending = present(this.#pending.get(id), 'a reply answers a request');
    this.#pending.delete(id);
    try {
      pending.ended(result);
    } catch (error) {
      pending.refused(error);
    }
  }

  #died(how: string): void {
    const error = new Error(`The process ${how.replace(/^killed/, 'was killed')}\n${this.#errorOutput}`.trim());
    this.#settleAll({ status: 'died', error });
  }

  #settleAll(fate: StepResult): void {
    this.fate ??= fate;
    for (const { ended } of this.#takePending()) ended(this.fate);
  }

  #takePending(): Pending[] {
    const pending = [...this.#pending.values()];
    this.#pending.clear();
    return pending;
  }
}
