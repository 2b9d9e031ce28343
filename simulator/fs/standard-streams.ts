import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { devNull } from 'node:os';
import { callingBoot } from '../process/context.ts';
import type { AnyFunction } from '../process/patches/patch.ts';

const WRITERS = [
  'write',
  'writeSync',
  'writev',
  'writevSync',
  'writeFile',
  'writeFileSync',
  'appendFile',
  'appendFileSync',
  'createWriteStream',
  'open',
  'openSync',
] as const;
const STANDARD = /^\/(dev\/(stdout|stderr|fd\/[12])|proc\/self\/fd\/[12])$/;

/** Loggers such as pino go past the streams, to descriptors 1 and 2. This drops that, and hands it to `show` if given. */
export function divertDescriptors(show: ((chunk: string | Uint8Array) => void) | undefined): void {
  const sink = fs.openSync(devNull, 'w');
  const diverted = (name: string, args: unknown[]): unknown[] => {
    const [target, ...rest] = args;
    const isDescriptor = target === 1 || target === 2;
    if (!isDescriptor && !(typeof target === 'string' && STANDARD.test(target))) return args;
    if (show && !isDescriptor && /^(open|create)/.test(name)) return ['/dev/stderr', ...rest];
    if (show) for (const chunk of chunksOf(rest)) show(chunk);
    return [isDescriptor ? sink : devNull, ...rest];
  };
  const modules = [fs, fs.promises] as unknown as Record<string, AnyFunction | undefined>[];
  for (const module of modules) {
    for (const name of WRITERS) {
      if (!module[name]) continue;
      module[name] = new Proxy(module[name], {
        apply: (original, self, args: unknown[]) =>
          Reflect.apply(original, self, callingBoot() ? diverted(name, args) : args),
      });
    }
  }
  syncBuiltinESMExports();
}

/** What a call writes, given its arguments after the target. */
function chunksOf([data, offset, length]: unknown[]): (string | Uint8Array)[] {
  if (typeof data === 'string') return [data];
  if (Array.isArray(data)) return data.flatMap((part: unknown) => chunksOf([part]));
  if (!ArrayBuffer.isView(data)) return [];
  const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength).subarray(
    typeof offset === 'number' ? offset : 0,
  );
  return [typeof length === 'number' ? bytes.subarray(0, length) : bytes];
}
