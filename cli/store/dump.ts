import { isPlainObject, tagProperties } from '../../storage/graph/values.ts';
import type { Edge, Node, View } from '../../storage/index.ts';

const CHUNK_LENGTH = 2 ** 16;

function* rowLines(rows: Iterable<Node | Edge>): Generator<string> {
  for (const row of rows) yield JSON.stringify({ ...row, properties: tagProperties(row.properties) });
}

function* pieces(view: View): Generator<string> {
  const participant = (name: string): string =>
    `${JSON.stringify(name)}:${JSON.stringify({ $bytes: Buffer.from(view.participant(name)!).toString('base64') })}`;
  const sections: [string, Iterable<string>][] = [
    ['{"nodes":[', rowLines(view.nodes())],
    ['],"edges":[', rowLines(view.edges())],
    ['],"participants":{', view.participants().map(participant)],
  ];
  for (const [opening, lines] of sections) {
    yield opening;
    let separator = '\n';
    for (const line of lines) {
      yield separator + line;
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

/** The mutations that build a parsed dump again, still tagged. Nothing if `json` is not a dump. */
export function mutationsOfDump(json: unknown): unknown[] | undefined {
  if (!isPlainObject(json)) return undefined;
  const { nodes, edges, participants = {}, ...rest } = json;
  if (!Array.isArray(nodes) || !Array.isArray(edges) || !isPlainObject(participants)) return undefined;
  if (Object.keys(rest).length > 0) return undefined;
  return [
    ...nodes.map((node: object) => ({ op: 'createNode', ...node })),
    ...edges.map((edge: object) => ({ op: 'createEdge', ...edge })),
    ...Object.entries(participants).map(([name, bytes]) => ({ op: 'setParticipant', name, bytes })),
  ];
}
