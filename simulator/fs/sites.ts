import { relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { SIMULATOR } from '../../base/own-code.ts';
import { originalFrame } from '../loader/source-map.ts';

const RUNTIME = `${SIMULATOR}process${sep}`;
const START = process.cwd();
const MOST_FRAMES = 40;
/** Packages that only pass a call on. The line that matters is their caller's. */
const WRAPPER =
  /\/node_modules\/(graceful-fs|universalify|pify|thenify|es6-promisify|stubborn-fs|stubborn-utils|atomically\/dist\/utils)\//;
const FRAME = /(?:\(|at (?:async )?)((?:file:\/\/)?(?:\/|[A-Za-z]:[\\/]|\\\\).*?)(?:\?[^:]*)?:(\d+):(\d+)\)?$/;

/** The `file:line` of the nearest frame of the subject's, relative to where the process started if it lies below. */
export function callSite(): string | undefined {
  return siteIn(stackNow());
}

const stacksOf = new WeakMap<object, Map<string, readonly string[]>>();

/** That frame, and then those of its callers. One boot has few stacks, and reads each once. */
export function callStack(boot: object): readonly string[] {
  const text = stackNow();
  const known = stacksOf.get(boot) ?? new Map<string, readonly string[]>();
  const frames = known.get(text) ?? [...subjectFrames(text)];
  stacksOf.set(boot, known.set(text, frames));
  return frames;
}

function stackNow(): string {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = MOST_FRAMES;
  // The text, unlike the structured frames, has been through the source maps of whatever loaded the subject.
  const stack = String(new Error().stack);
  Error.stackTraceLimit = limit;
  return stack;
}

export function siteIn(stack: string): string | undefined {
  const [nearest] = subjectFrames(stack);
  return nearest;
}

function* subjectFrames(stack: string): Generator<string> {
  for (const frame of stack.split('\n')) {
    const [, location, line, column] = FRAME.exec(frame) ?? [];
    if (!location) continue;
    const file = location.startsWith('file:') ? fileURLToPath(location) : location;
    // The runtime calls the subject, so whatever lies beyond it is the checker.
    if (file.startsWith(RUNTIME)) return;
    if (file.startsWith(SIMULATOR) || WRAPPER.test(file.replaceAll(sep, '/'))) continue;
    const original = originalFrame({ file, line: Number(line), column: Number(column) });
    const shown = original.file.startsWith(START + sep) ? relative(START, original.file) : original.file;
    yield `${shown.replaceAll(sep, '/')}:${original.line}`;
  }
}
