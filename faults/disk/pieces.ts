/** Bytes `start` to `end` of a file, held in `bytes`, whose first byte belongs at file offset `origin`. */
export interface Piece {
  readonly start: number;
  readonly end: number;
  readonly bytes: Buffer;
  readonly origin: number;
}

// Past this many, touching pieces are joined, so that many small appends cost neither quadratic time nor a page each.
const MOST_PIECES = 8;

/** A page's sorted pieces after `added` is written over them. */
export function overlay(pieces: readonly Piece[], added: Piece): readonly Piece[] {
  const result = clip(pieces, added.start);
  result.push(added);
  for (const piece of pieces) {
    if (piece.end > added.end) result.push(piece.start >= added.end ? piece : { ...piece, start: added.end });
  }
  return result.length > MOST_PIECES ? join(result) : result;
}

/** The pieces that remain when everything from `size` on is cut away. */
export function clip(pieces: readonly Piece[], size: number): Piece[] {
  const result: Piece[] = [];
  for (const piece of pieces) {
    if (piece.start < size) result.push(piece.end <= size ? piece : { ...piece, end: size });
  }
  return result;
}

function join(pieces: readonly Piece[]): Piece[] {
  const runs: { readonly start: number; end: number; readonly parts: Buffer[] }[] = [];
  for (const { start, end, bytes, origin } of pieces) {
    const part = bytes.subarray(start - origin, end - origin);
    const run = runs.at(-1);
    if (run?.end === start) {
      run.end = end;
      run.parts.push(part);
    } else runs.push({ start, end, parts: [part] });
  }
  return runs.map(({ start, end, parts }) => ({ start, end, bytes: Buffer.concat(parts), origin: start }));
}
