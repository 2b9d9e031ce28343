// A dump can be larger than any string. So its three long lists are cut, between items, into pieces that JSON.parse
// can take one at a time. This only finds the cuts: every byte is still judged by JSON.parse.
import { StoreError } from '../../storage/errors.ts';

const MIB = 2 ** 20;
const PIECE_BYTES = MIB;
/** A transaction is parsed whole. */
const MAX_REST_BYTES = 256 * MIB;
/** Just under the longest string. */
const MAX_ITEM_BYTES = 500 * MIB;

const [NEWLINE, QUOTE, COMMA, BACKSLASH] = Buffer.from('\n",\\');
const [OPEN_LIST, CLOSE_LIST, OPEN_MAP, CLOSE_MAP] = Buffer.from('[]{}');

const BRACKETS = { nodes: '[]', edges: '[]', participants: '{}' } as const;
export type Section = keyof typeof BRACKETS;
const LONGEST_KEY = 'participants'.length;

/** JSON text of its own. */
export interface Piece {
  readonly bytes: Buffer;
  /** The line of the input on which it begins. */
  readonly line: number;
  /** Whether a comma beside it was cut out, so that it must hold an item. */
  readonly cut: boolean;
}

export interface Pieces {
  /** The document with its sections left empty. */
  readonly rest: Piece;
  readonly sections: Readonly<Record<Section, readonly Piece[]>>;
}

class Gathered {
  chunks: Buffer[] = [];
  size = 0;

  add(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.size += chunk.length;
  }
}

export class Cutter {
  readonly #name: string;
  readonly #rest = new Gathered();
  readonly #sections: Record<Section, Piece[]> = { nodes: [], edges: [], participants: [] };
  /** The piece being gathered, inside a section. */
  #open: { readonly section: Section; readonly line: number; readonly gathered: Gathered } | undefined;
  #depth = 0;
  #line = 1;
  #inString = false;
  #escaped = false;
  /** The start of the last string at the top level. */
  #key = '';

  constructor(name: string) {
    this.#name = name;
  }

  add(chunk: Buffer): void {
    let start = 0;
    const take = (end: number): void => {
      const part = chunk.subarray(start, end);
      if (this.#open) this.#open.gathered.add(part);
      else this.#rest.add(part);
      start = end;
    };
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at]!;
      if (this.#inString) this.#readInString(byte);
      else if (byte === QUOTE) {
        this.#inString = true;
        if (this.#depth === 1) this.#key = '';
      } else if (byte === NEWLINE) this.#line++;
      else if (byte === OPEN_LIST || byte === OPEN_MAP) {
        if (++this.#depth !== 2 || !this.#opensSection(byte)) continue;
        take(at + 1);
        this.#sections[this.#key as Section] = [];
        this.#begin(this.#key as Section);
      } else if (byte === CLOSE_LIST || byte === CLOSE_MAP) {
        if (this.#depth-- !== 2 || !this.#open) continue;
        take(at);
        this.#end(false);
      } else if (byte === COMMA && this.#depth === 2 && this.#open) {
        const { section, gathered } = this.#open;
        if (gathered.size + at - start < PIECE_BYTES) continue;
        take(at);
        start++;
        this.#end(true);
        this.#begin(section);
      }
    }
    take(chunk.length);
    this.#checkSizes();
  }

  finish(): Pieces {
    if (this.#open)
      throw new StoreError(
        'INVALID_ARGUMENT',
        `${this.#name} is not JSON: it ends on line ${this.#line}, inside "${this.#open.section}"; was it cut short?`,
      );
    return { rest: { bytes: Buffer.concat(this.#rest.chunks), line: 1, cut: false }, sections: this.#sections };
  }

  #readInString(byte: number): void {
    if (this.#escaped) this.#escaped = false;
    else if (byte === BACKSLASH) this.#escaped = true;
    else if (byte === QUOTE) this.#inString = false;
    if (this.#depth === 1 && this.#inString && this.#key.length <= LONGEST_KEY) this.#key += String.fromCharCode(byte);
  }

  #opensSection(byte: number): boolean {
    return Object.hasOwn(BRACKETS, this.#key) && BRACKETS[this.#key as Section].charCodeAt(0) === byte;
  }

  #begin(section: Section): void {
    this.#open = { section, line: this.#line, gathered: new Gathered() };
  }

  #end(atComma: boolean): void {
    if (!this.#open) return;
    const { section, line, gathered } = this.#open;
    const brackets = Buffer.from(BRACKETS[section]);
    const bytes = Buffer.concat([brackets.subarray(0, 1), ...gathered.chunks, brackets.subarray(1)]);
    const pieces = this.#sections[section];
    pieces.push({ bytes, line, cut: atComma || pieces.length > 0 });
    // So that an error later in the rest is given its own line.
    this.#rest.add(Buffer.alloc(this.#line - line, '\n'));
    this.#open = undefined;
  }

  #checkSizes(): void {
    const refuse = (message: string): never => {
      throw new StoreError('LIMIT_EXCEEDED', message, { limit: 'input' });
    };
    if (this.#rest.size > MAX_REST_BYTES)
      refuse(`${this.#name} is over 256 MiB, and no dump; split it into several transactions`);
    if (this.#open && this.#open.gathered.size > MAX_ITEM_BYTES) {
      refuse(`${this.#name} has a row or participant of over 500 MiB; copy such a store with "powercut store backup"`);
    }
  }
}
