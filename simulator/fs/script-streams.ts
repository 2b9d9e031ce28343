/** A script may go past its standard streams, to descriptors 0, 1 and 2 or their paths. Those are its own too. */
import fs from 'node:fs';
import { replace, type AnyFunction } from '../process/patches/patch.ts';
import { callingScript, type ScriptProcess } from '../process/script-process.ts';

type Descriptor = 0 | 1 | 2;

/** What a call gives. `args` are those between the descriptor and the callback. */
type StreamCall = (script: ScriptProcess, descriptor: Descriptor, args: unknown[]) => unknown;

const PATH = /^\/(?:dev\/(stdin|stdout|stderr)|(?:dev|proc\/self)\/fd\/([012]))$/;

function descriptorOf(target: unknown): Descriptor | undefined {
  if (target === 0 || target === 1 || target === 2) return target;
  const [, name, number] = (typeof target === 'string' && PATH.exec(target)) || [];
  if (name) return ['stdin', 'stdout', 'stderr'].indexOf(name) as Descriptor;
  return number ? (Number(number) as Descriptor) : undefined;
}

/** The part of a buffer that `offset, length` or an object of those names. */
function rangeOf([buffer, ...rest]: unknown[]): Buffer {
  const view = buffer as ArrayBufferView;
  const given = typeof rest[0] === 'object' && rest[0] ? rest[0] : { offset: rest[0], length: rest[1] };
  const { offset, length } = given as { offset?: number | null; length?: number | null };
  return Buffer.from(view.buffer, view.byteOffset, view.byteLength)
    .subarray(offset ?? 0)
    .subarray(0, length ?? undefined);
}

function encodingIn(options: unknown): BufferEncoding | undefined {
  return (typeof options === 'string' ? options : (options as { encoding?: string } | undefined)?.encoding) as
    | BufferEncoding
    | undefined;
}

function print(script: ScriptProcess, descriptor: Descriptor, bytes: Buffer): number {
  if (descriptor !== 0) script.print(descriptor, bytes);
  return bytes.length;
}

const writeFile: StreamCall = (script, descriptor, [data, options]) =>
  void print(script, descriptor, typeof data === 'string' ? Buffer.from(data, encodingIn(options)) : rangeOf([data]));

const CALLS: Readonly<Record<string, StreamCall>> = {
  open: (_, descriptor) => descriptor,
  close: () => undefined,
  read(script, _, args) {
    const range = rangeOf(args);
    return script.readInput(range.length).copy(range);
  },
  readFile(script, _, [options]) {
    const [bytes, encoding] = [script.readInput(Infinity), encodingIn(options)];
    return encoding ? bytes.toString(encoding) : bytes;
  },
  write: (script, descriptor, args) =>
    print(script, descriptor, typeof args[0] === 'string' ? Buffer.from(args[0], encodingIn(args[2])) : rangeOf(args)),
  writev: (script, descriptor, [buffers]) => print(script, descriptor, Buffer.concat(buffers as Uint8Array[])),
  writeFile,
  appendFile: writeFile,
};

function divert(
  owner: object,
  name: string,
  call: (script: ScriptProcess, descriptor: Descriptor, args: unknown[]) => unknown,
): void {
  replace(
    owner,
    name,
    (original) =>
      function (this: unknown, ...args: unknown[]): unknown {
        const script = callingScript();
        const descriptor = script && descriptorOf(args[0]);
        return script && descriptor !== undefined
          ? call(script, descriptor, args.slice(1))
          : original.apply(this, args);
      },
  );
}

export function patchScriptStreams(): void {
  for (const [name, call] of Object.entries(CALLS)) {
    divert(fs, `${name}Sync`, call);
    divert(fs, name, (script, descriptor, args) => {
      const callback = args.at(-1) as AnyFunction | undefined;
      const result = call(script, descriptor, args.slice(0, -1));
      script.submit(() => callback?.(null, result, args[0]));
    });
    if (name.endsWith('File')) divert(fs.promises, name, async (...args) => call(...args));
  }
}
