import { CannotCheck } from '../../base/cannot-check.ts';

/** A system call that has begun, while another thread's line cuts in. Only its first arguments are known. */
export interface Entered {
  readonly type: 'entered';
  readonly pid: number;
  readonly name: string;
  readonly args: readonly string[];
}

export interface Syscall {
  readonly type: 'call';
  readonly pid: number;
  readonly name: string;
  readonly args: readonly string[];
  /** -1 for a failure, and NaN for a call that was interrupted. */
  readonly result: number;
  readonly error: string | undefined;
  readonly injected: boolean;
  /** Whether an `entered` event came before. */
  readonly resumed: boolean;
  /** For a result that is a pid in another namespace: the pid under which the trace shows it. */
  readonly tracedPid?: number | undefined;
  /** With `strace -k`, innermost first. It is whole once the next event has come. */
  stack?: StackFrame[];
}

export interface StackFrame {
  readonly module: string;
  /** In the module's file. */
  readonly offset: number;
}

/** A thread that SIGSTOP has brought to rest. */
export interface Stopped {
  readonly type: 'stopped';
  readonly pid: number;
}

export interface Exit {
  readonly type: 'exit';
  readonly pid: number;
  /** Such as "exited with 1" or "killed by SIGSEGV". */
  readonly how: string;
}

export type StraceEvent = Entered | Syscall | Exit | Stopped;

/** The most that strace prints of one buffer. */
export const MOST_BYTES_PER_CALL: number = 2 ** 26;
const LONGEST_LINE = MOST_BYTES_PER_CALL * 5;

const LINE = /^(\d+) +(?:(\w+)\(|<\.\.\. (\w+) resumed>|\+\+\+ (.*) \+\+\+$)/;
const STOPPED = /^(\d+) +--- stopped by SIGSTOP/;
const FRAME = /^ > (\/[^(]*)\(.*\[(0x[0-9a-f]+)\]$/;
const UNFINISHED = ' <unfinished ...>';
const NEW_PID = / <pid changed to (\d+) \.\.\.>$/;

/** Reads the output of `strace -f -xx -o`, in chunks of any size. It keeps one line, and one open call per thread. */
export class StraceParser {
  readonly #emit: (event: StraceEvent) => void;
  readonly #unfinished = new Map<number, string>();
  #partial = '';
  /** The call on the last line that was no frame. */
  #latest: Syscall | undefined;

  constructor(emit: (event: StraceEvent) => void) {
    this.#emit = emit;
  }

  push(chunk: Buffer): void {
    const lines = chunk.toString('latin1').split('\n');
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop() ?? '';
    if (this.#partial.length > LONGEST_LINE) throw tooLarge();
    for (const line of lines) this.#line(line);
  }

  #line(line: string): void {
    if (line.startsWith(' > ')) return this.#frame(line);
    this.#latest = undefined;
    const match = LINE.exec(line);
    if (!match) {
      const stopped = STOPPED.exec(line);
      if (stopped) this.#emit({ type: 'stopped', pid: Number(stopped[1]) });
      return;
    }
    const [head, number, begun, resumed, how] = match;
    const pid = Number(number);
    if (how !== undefined) {
      // A thread that calls execve takes over its leader's pid, which therefore lives on.
      if (how.startsWith('superseded')) return this.#emit({ type: 'exit', pid: Number(/\d+$/.exec(how)), how });
      this.#unfinished.delete(pid);
      return this.#emit({ type: 'exit', pid, how });
    }
    const name = begun ?? resumed ?? '';
    let text = line.slice(head.length);
    if (resumed) {
      text = (this.#unfinished.get(pid) ?? '') + text;
      this.#unfinished.delete(pid);
    }
    if (text.endsWith(UNFINISHED)) {
      text = text.slice(0, -UNFINISHED.length);
      this.#unfinished.set(pid, text);
      return this.#emit({ type: 'entered', pid, name, args: splitArguments(text) });
    }
    const moved = text.endsWith('>') && NEW_PID.exec(text);
    if (moved) {
      this.#unfinished.set(Number(moved[1]), text.slice(0, moved.index));
      return;
    }
    const equals = text.lastIndexOf(' = ');
    if (equals < 0) return;
    const outcome = text.slice(equals + 3).split(' ');
    this.#latest = {
      type: 'call',
      pid,
      name,
      args: splitArguments(text.slice(0, text.lastIndexOf(')', equals))),
      result: numberOf(outcome[0]),
      error: outcome[0] === '-1' ? outcome[1] : undefined,
      injected: outcome.at(-1) === '(INJECTED)',
      resumed: resumed !== undefined,
      tracedPid: outcome[1] === '/*' ? Number(outcome[2]) : undefined,
    };
    this.#emit(this.#latest);
  }

  #frame(line: string): void {
    const [, module, offset] = FRAME.exec(line) ?? [];
    if (!module || !this.#latest) return;
    this.#latest.stack ??= [];
    this.#latest.stack.push({ module: Buffer.from(module, 'latin1').toString(), offset: Number(offset) });
  }
}

function splitArguments(text: string): string[] {
  const args: string[] = [];
  let [start, depth] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    // Every byte of a string is an escape, so the next quote ends it.
    if (character === '"') at = Math.max(at, text.indexOf('"', at + 1));
    else if (character === '[' || character === '{' || character === '(') depth++;
    else if (character === ']' || character === '}' || character === ')') depth--;
    else if (character === ',' && depth === 0) {
      args.push(text.slice(start, at));
      start = at + 2;
    }
  }
  if (start < text.length) args.push(text.slice(start));
  return args;
}

/** Decimal, hexadecimal or octal, as C writes them. */
export function numberOf(text: string | undefined): number {
  return text?.[0] === '0' && text[1] !== 'x' ? parseInt(text, 8) : Number(text);
}

/** The bytes of every string in an argument, joined: one buffer, or all of an iovec. */
export function bytesOf(argument: string): Buffer {
  const bytes = Buffer.allocUnsafe(argument.length >> 2);
  let length = 0;
  for (let at = argument.indexOf('"'); at >= 0; at = argument.indexOf('"', at + 1)) {
    for (at++; argument.charCodeAt(at) === 0x5c; at += 4) {
      bytes[length++] = (digit(argument.charCodeAt(at + 2)) << 4) | digit(argument.charCodeAt(at + 3));
    }
  }
  return bytes.subarray(0, length);
}

function digit(code: number): number {
  return (code & 15) + (code >> 6) * 9;
}

export function tooLarge(): CannotCheck {
  return new CannotCheck(
    'The subject wrote more than 64 MiB in one system call, which is past what strace records.',
    'Use smaller operations: crash bugs show in small histories.',
  );
}
