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
  const joined: Piece[] = [];
  for (let first = 0, last = 0; first < pieces.length; first = ++last) {
    while (pieces[last + 1]?.start === pieces[last]!.end) last++;
    const touching = pieces.slice(first, last + 1);
    const { start } = pieces[first]!;
    const bytes = Buffer.concat(touching.map((it) => it.bytes.subarray(it.start - it.origin, it.end - it.origin)));
    joined.push({ start, end: start + bytes.length, bytes, origin: start });
  }
  return joined;
}
