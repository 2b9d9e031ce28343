import { tagProperties } from '../../storage/graph/values.ts';
import type { Edge, Node, View } from '../../storage/index.ts';

const CHUNK_LENGTH = 2 ** 16;

/** A multiple of 3, so that the parts join without padding. */
const BASE64_PART = 3 * 2 ** 16;

/** The text of a line, in parts. */
type Line = Iterable<string>;

function* rowLines(rows: Iterable<Node | Edge>): Generator<Line> {
  for (const row of rows) yield [JSON.stringify({ ...row, properties: tagProperties(row.properties) })];
}

function* participantLine(view: View, name: string): Line {
  const bytes = view.participant(name)!;
  yield `${JSON.stringify(name)}:{"$bytes":"`;
  for (let at = 0; at < bytes.length; at += BASE64_PART)
    yield Buffer.from(bytes.subarray(at, at + BASE64_PART)).toString('base64');
  yield '"}';
}

function* pieces(view: View): Generator<string> {
  const sections: [string, Iterable<Line>][] = [
    ['{"nodes":[', rowLines(view.nodes())],
    ['],"edges":[', rowLines(view.edges())],
    ['],"participants":{', view.participants().map((name) => participantLine(view, name))],
  ];
  for (const [opening, lines] of sections) {
    yield opening;
    let separator = '\n';
    for (const line of lines) {
      yield separator;
      yield* line;
      separator = ',\n';
    }
    if (separator !== '\n') yield '\n';
  }
  yield '}}\n';
}

/** One JSON document with a row on each line, in chunks, so that a large graph is never one string. */
export function* dumpChunks(view: View): Generator<string> {
  let chunk = '';
  for (const piece of pieces(view)) {
    chunk += piece;
    if (chunk.length < CHUNK_LENGTH) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk;
}
