/**
 * Code that was transformed has its lines in other places. It is compiled as if it began far down its file, so a frame's
 * line shows whether it has been mapped back yet, whoever formatted the stack.
 */
import { SourceMap, type SourceMapPayload } from 'node:module';
import { pathToFileURL } from 'node:url';

export const MOVED_LINES = 10_000_000;

export interface LineAndColumn {
  readonly line: number;
  readonly column: number;
}

const MOVED_FRAME = /:(1\d{7}):(\d+)(?=\)?$)/;

/** By path and by URL, as frames have either. */
const mapsByFile = new Map<string, () => readonly SourceMap[]>();

export function noteMovedLines(file: string, payloads: readonly SourceMapPayload[]): void {
  let maps: SourceMap[] | undefined;
  const decoded = (): SourceMap[] => (maps ??= payloads.map((payload) => new SourceMap(payload)));
  mapsByFile.set(file, decoded).set(pathToFileURL(file).href, decoded);
}

/** Where a frame's position is in the file as it was written. */
export function writtenPosition(file: string, position: LineAndColumn): LineAndColumn {
  const maps = position.line > MOVED_LINES ? mapsByFile.get(file)?.() : undefined;
  if (!maps) return position;
  let [line, column] = [position.line - MOVED_LINES - 1, position.column - 1];
  for (const map of maps) {
    const entry = map.findEntry(line, column);
    [line, column] = 'originalLine' in entry ? [entry.originalLine, entry.originalColumn] : [0, 0];
  }
  return { line: line + 1, column: column + 1 };
}

function withWrittenLines(stack: string, frames: readonly NodeJS.CallSite[]): string {
  const files = frames.flatMap((frame) => ((frame.getLineNumber() ?? 0) > MOVED_LINES && frame.getFileName()) || []);
  if (files.length === 0) return stack;
  const mapped = (text: string): string =>
    text.replace(MOVED_FRAME, (found: string, line: string, column: string, at: number) => {
      const file = files.find((name) => text.endsWith(name, at));
      const written = file && writtenPosition(file, { line: Number(line), column: Number(column) });
      return written ? `:${written.line}:${written.column}` : found;
    });
  return stack.split('\n').map(mapped).join('\n');
}

let installed: typeof Error.prepareStackTrace | undefined;

/** Has the stacks of errors show written lines. A test runner's own formatter still runs first. */
export function mapStackTraces(): void {
  const format: typeof installed = Reflect.get(Error, 'prepareStackTrace');
  if (!format || format === installed) return;
  installed = (error, frames): unknown => {
    const stack: unknown = format(error, frames);
    return typeof stack === 'string' ? withWrittenLines(stack, frames) : stack;
  };
  Error.prepareStackTrace = installed;
}
