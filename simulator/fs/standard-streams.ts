import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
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

/** Loggers such as pino go past the streams, to descriptors 1 and 2. This sends that to standard error, or nowhere. */
export function divertDescriptors(isVerbose: boolean): void {
  const sink = isVerbose ? 2 : fs.openSync('/dev/null', 'w');
  const diverted = (target: unknown): unknown => {
    if (target === 1 || target === 2) return sink;
    return typeof target === 'string' && STANDARD.test(target) ? (isVerbose ? '/dev/stderr' : '/dev/null') : target;
  };
  const modules = [fs, fs.promises] as unknown as Record<string, AnyFunction | undefined>[];
  for (const module of modules) {
    for (const name of WRITERS) {
      if (!module[name]) continue;
      module[name] = new Proxy(module[name], {
        apply: (original, self, args: unknown[]) =>
          Reflect.apply(original, self, callingBoot() && args.length > 0 ? args.with(0, diverted(args[0])) : args),
      });
    }
  }
  syncBuiltinESMExports();
}
