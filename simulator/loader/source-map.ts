import fs from 'node:fs';
import { SourceMap, type SourceMapPayload } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { outsideBoot } from '../process/context.ts';
import { writtenPosition } from './moved-lines.ts';

/** A place in a file, given by path or `file:` URL. Lines and columns count from 1, as in a stack trace. */
export interface Frame {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

type Located = { readonly map: SourceMap; readonly base: URL };

const maps = new Map<string, Located | undefined>();

function readMap(file: string): Located | undefined {
  try {
    const reference = [...fs.readFileSync(file, 'utf8').matchAll(/^\/\/# sourceMappingURL=(\S+)/gm)].at(-1)?.[1];
    if (!reference) return undefined;
    const inline = /^data:.*;base64,(.*)/.exec(reference)?.[1];
    const url = new URL(inline ? '' : reference, pathToFileURL(file));
    const payload = JSON.parse(
      String(inline ? Buffer.from(inline, 'base64') : fs.readFileSync(url)),
    ) as SourceMapPayload;
    return { map: new SourceMap(payload), base: new URL(payload.sourceRoot?.replace(/(?<=[^/])$/, '/') ?? '', url) };
  } catch {
    // Packages often point to a map that they do not ship.
    return undefined;
  }
}

/** The frame's place in the original source if its file has a source map, and otherwise the frame, with a path. */
export function originalFrame(given: Frame): Frame {
  const frame = { ...given, ...writtenPosition(given.file, given) };
  const file = frame.file.startsWith('file:') ? fileURLToPath(frame.file) : frame.file;
  if (!maps.has(file))
    maps.set(
      file,
      outsideBoot(() => readMap(file)),
    );
  const located = maps.get(file);
  const entry = located?.map.findEntry(frame.line - 1, frame.column - 1);
  if (!located || !entry || !('originalSource' in entry) || !entry.originalSource) return { ...frame, file };
  const source = new URL(entry.originalSource, located.base);
  if (source.protocol !== 'file:') return { ...frame, file };
  return { file: fileURLToPath(source), line: entry.originalLine + 1, column: entry.originalColumn + 1 };
}
