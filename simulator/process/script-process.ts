/** A process that runs one script as Node's main module, with arguments, standard streams and an exit status of its own. */
import { Readable, Writable } from 'node:stream';
import { inspect } from 'node:util';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { BootSettings, StepResult } from '../../faults/machine.ts';
import { callingBoot } from './context.ts';
import { TimerOrigin } from './timer-origin.ts';
import { VirtualProcess, type SimulatorHost } from './virtual-process.ts';
import { NotSimulated } from '../kernel/not-simulated.ts';

export interface Script {
  readonly file: string;
  readonly args: readonly string[];
}

export interface StandardStreams {
  readonly input: Buffer;
  write(descriptor: 1 | 2, bytes: Buffer): void;
}

const UNCAUGHT = 1;
const HANDLER_FAILED = 7;

export class ScriptProcess extends VirtualProcess {
  argv: string[] = [];
  readonly stdout: Writable = this.#writable(1);
  readonly stderr: Writable = this.#writable(2);
  /** Set once it has exited. */
  status: number | undefined;
  #streams: StandardStreams = { input: Buffer.alloc(0), write: () => {} };
  #stdin: Readable | undefined;
  #bytesRead = 0;
  #isExiting = false;

  constructor(host: SimulatorHost, settings: BootSettings) {
    super(host, settings);
    // Node lets neither of these be replaced for one caller, so the script borrows them.
    const { exitCode } = process;
    const printsTo = { _stdout: Reflect.get(console, '_stdout'), _stderr: Reflect.get(console, '_stderr') };
    process.exitCode = undefined;
    Object.assign(console, { _stdout: this.stdout, _stderr: this.stderr });
    this.onStop(() => {
      process.exitCode = exitCode;
      Object.assign(console, printsTo);
    });
  }

  begin({ file, args }: Script, streams: StandardStreams): void {
    this.argv = [process.execPath, file, ...args];
    this.#streams = streams;
  }

  get stdin(): Readable {
    const read = (size: number): void => void this.#stdin?.push(this.#hasInput ? this.readInput(size) : null);
    return (this.#stdin ??= Object.assign(new Readable({ read }), { fd: 0, ref() {}, unref() {} }));
  }

  readInput(most: number): Buffer {
    const bytes = this.#streams.input.subarray(this.#bytesRead, this.#bytesRead + most);
    this.#bytesRead += bytes.length;
    return Buffer.from(bytes);
  }

  print(descriptor: 1 | 2, bytes: Buffer): void {
    if (this.alive && bytes.length > 0) this.#streams.write(descriptor, bytes);
  }

  /** Runs the `exit` hooks, which may change the status, and ends. */
  exit(): void {
    if (!this.#isExiting) {
      this.#isExiting = true;
      this.guard(() => process.emit('exit', Number(process.exitCode ?? 0)));
    }
    this.halt(Number(process.exitCode ?? 0));
  }

  /** It is about to do what the simulator cannot follow, such as `starts a child process`. */
  leave(what: string): never {
    const { site } = new TimerOrigin(this.host.siteIn);
    const cause = `The script ${what}${site ? ` at ${site}` : ''}, which the simulator cannot follow.`;
    return this.refuse(new NotSimulated(cause, 'Run it under strace.'));
  }

  halt(status: number): void {
    if (this.alive) this.status = status & 0xff;
    super.end({ status: 'returned', value: undefined });
  }

  override uncaught(error: unknown, origin: 'uncaughtException' | 'unhandledRejection', promise?: unknown): void {
    if (error instanceof CannotCheck || !this.alive) return super.uncaught(error, origin, promise);
    try {
      if (origin === 'unhandledRejection' && this.events.emit(origin, error, promise)) return;
      if (this.events.emit('uncaughtException', error, origin)) return;
    } catch (thrown) {
      this.#tell(thrown);
      return this.halt(HANDLER_FAILED);
    }
    this.#tell(error);
    process.exitCode = UNCAUGHT;
    this.exit();
  }

  override end(ending: StepResult): void {
    if (ending.status === 'died') this.#tell(ending.error);
    super.end(ending);
  }

  get #hasInput(): boolean {
    return this.#bytesRead < this.#streams.input.length;
  }

  /** With no stack, so that the end of the output says what went wrong. */
  #tell(error: unknown): void {
    this.print(2, Buffer.from(`${error instanceof Error ? String(error) : inspect(error)}\n`));
  }

  #writable(fd: 1 | 2): Writable {
    const write = (bytes: Buffer, _: unknown, done: () => void): void => {
      this.print(fd, bytes);
      done();
    };
    return Object.assign(new Writable({ write, highWaterMark: 2 ** 30 }), { fd });
  }
}

export function callingScript(): ScriptProcess | undefined {
  const boot = callingBoot();
  return boot instanceof ScriptProcess ? boot : undefined;
}
