/** Turns the stacks that `strace -k` prints into the places in the subject's code that made the calls. */
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { basename, relative, sep } from 'node:path';
import type { StackFrame } from './parser.ts';

const C_LIBRARY = /^(lib(c|pthread|rt|stdc\+\+|c\+\+)([.-]|$)|ld-(linux|musl|\d))/;
/** Wrappers that were inlined from a header, and a C library that was linked in with its debug information. */
const SYSTEM_SOURCE = /^\/usr\/include\/|\/sysdeps\/|\/libio\//;
const MOST_FRAMES = 12;
const PT_LOAD = 1;

export class Sites {
  /** By module and offset: the `file:line`, or nothing without debug information. */
  readonly #lines = new Map<string, string | undefined>();

  /** The first frame outside the C library: its `file:line`, or else its module and offset. */
  of(stack: readonly StackFrame[]): string | undefined {
    const first = stack.find(({ module }) => !C_LIBRARY.test(basename(module)));
    if (!first) return undefined;
    // Node's debug information takes seconds to read, and gives a line of libuv for every call of every script.
    if (first.module === process.execPath) return textOf(first);
    // A static program holds its C library, whose frames have no lines.
    const frames = stack.filter(({ module }) => module === first.module).slice(0, MOST_FRAMES);
    const unknown = frames.filter((frame) => !this.#lines.has(textOf(frame)));
    const lines = unknown.length > 0 ? linesAt(first.module, unknown) : [];
    for (const [at, frame] of unknown.entries()) this.#lines.set(textOf(frame), lines[at]);
    return nearby(frames.map((frame) => this.#lines.get(textOf(frame))).find(Boolean) ?? textOf(first));
  }
}

function textOf({ module, offset }: StackFrame): string {
  return `${module}+0x${offset.toString(16)}`;
}

function nearby(site: string): string {
  return site.startsWith(process.cwd() + sep) ? relative(process.cwd(), site) : site;
}

function linesAt(module: string, frames: readonly StackFrame[]): (string | undefined)[] {
  const addressOf = addressesIn(module);
  // A frame holds the address to return to, which may belong to the next line.
  const addresses = frames.map(({ offset }) => (addressOf(offset) - 1).toString(16));
  const { stdout, status } = spawnSync('addr2line', ['--addresses', '--inlines', '-e', module, ...addresses]);
  if (status !== 0) return [];
  const answers = stdout.toString().split(/^0x[0-9a-f]+\n/m);
  return answers
    .slice(1)
    .map((answer) => answer.match(/^[^?\n].*:[1-9]\d*/gm)?.find((line) => !SYSTEM_SOURCE.test(line)));
}

/** strace gives offsets in the file, and debug information goes by the addresses in a 64-bit ELF's program headers. */
function addressesIn(module: string): (offset: number) => number {
  const head = Buffer.alloc(4096);
  try {
    const descriptor = fs.openSync(module, 'r');
    fs.readSync(descriptor, head);
    fs.closeSync(descriptor);
  } catch {
    // The program is gone, so addr2line will find no lines either.
  }
  const word = (at: number): number => Number(head.readBigUInt64LE(at));
  const [table, size, count] = [word(32), head.readUInt16LE(54), head.readUInt16LE(56)];
  const segments = Array.from({ length: count }, (_, index) => table + index * size).filter(
    (at) => at + 40 <= head.length && head.readUInt32LE(at) === PT_LOAD,
  );
  return (offset) => {
    const at = segments.findLast((segment) => word(segment + 8) <= offset);
    return at === undefined ? offset : offset - word(at + 8) + word(at + 16);
  };
}
