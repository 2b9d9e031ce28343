// The files of a damaged store, and the evidence that one of them is intact: a digest that something else recorded.
import { ignoring, isDamage, StoreError, systemCode, typed } from '../errors.ts';
import { readCurrent } from '../generations/current.ts';
import { ABSENT, readFile, sha256 } from '../generations/files.ts';
import { isParticipantPath, isRunPath, parseManifest } from '../generations/manifest.ts';
import type { CheckpointEntry, FileEntry, Manifest, Pointer } from '../generations/manifest.ts';
import type { Pins } from '../generations/pins.ts';
import { generationName, generationPath, listGenerations, MANIFEST } from '../generations/site.ts';
import type { Site } from '../generations/site.ts';
import { enforce } from '../limits.ts';

/** What a generation should hold, as far as that can be told. */
export interface Inventory {
  readonly generation: number;
  /** Only if it is valid, and matches its digest where one is known. */
  readonly manifest: Manifest | undefined;
  /** The digest of that manifest. */
  readonly digest?: string;
  /** The manifest's word, even if that is damaged. */
  readonly claimed: { readonly sequence: number | undefined; readonly nextSurrogate: number | undefined };
  readonly runs: readonly string[];
  readonly participants: readonly string[];
  readonly checkpoints: readonly CheckpointEntry[];
}

const CHECKPOINT =
  /\{"name":"(?:[^"\\]|\\.){1,1536}","generation":\d{1,15},"manifest":"[0-9a-f]{64}","sequence":\d{1,15}\}/g;

/** Half a digest is still 128 bits, and survives damage to the other half. */
function mentions(text: string, digest: string): boolean {
  return text.includes(digest.slice(0, 32)) || text.includes(digest.slice(32));
}

function parseCheckpoint(text: string): CheckpointEntry[] {
  try {
    return [JSON.parse(text) as CheckpointEntry];
  } catch {
    return [];
  }
}

function orDamage(read: () => Pointer): Pointer | StoreError {
  try {
    return read();
  } catch (thrown) {
    const error = typed(thrown);
    if (error instanceof StoreError && ['NOT_A_STORE', 'UNSUPPORTED_VERSION'].includes(error.code)) return error;
    if (isDamage(error)) return error;
    throw error;
  }
}

export class Wreck {
  /** Newest first. */
  readonly generations: readonly number[];
  /** One sentence for each thing found wrong. */
  readonly damage = new Set<string>();
  readonly #site: Site;
  readonly #current: Pointer | StoreError;
  readonly #touched = new Set<number>();
  readonly #manifests = new Map<number, Buffer | undefined>();

  /** `pins` holds the generations against a writer that may still be running. */
  constructor(site: Site, pins: Pins) {
    this.#site = site;
    this.#current = this.#pinCurrent(pins);
    this.generations = (ignoring(ABSENT, () => listGenerations(site)) ?? []).sort((a, b) => b - a);
    for (const generation of this.generations) ignoring(['EIO'], () => pins.tryPin(generation));
  }

  /** The generation that was current, with the digest of its manifest if `CURRENT` still gives that. */
  findHead(): { generation: number; manifest: string | undefined } {
    const pointer = this.#current instanceof StoreError ? this.#noteLostCurrent(this.#current) : this.#current;
    const named = this.generations.find((generation) => {
      const bytes = this.#manifestBytes(generation);
      return pointer && bytes && mentions(pointer.manifest, sha256(bytes));
    });
    if (named !== undefined) {
      const manifest = sha256(this.#manifestBytes(named)!);
      if (pointer?.generation !== named || pointer.manifest !== manifest) this.damage.add('CURRENT is damaged');
      return { generation: named, manifest };
    }
    const valid = this.generations.find((found) => this.#parse(found));
    if (pointer && (valid === undefined || valid <= pointer.generation)) return pointer;
    // An old CURRENT can come back, as when a drive drops a flush, and name what has been collected since.
    if (pointer) this.damage.add(`CURRENT names ${generationName(pointer.generation)}, which has no intact manifest`);
    const generation = valid ?? this.generations[0];
    if (generation === undefined)
      throw new StoreError('NOT_A_STORE', `${this.#site.dir} holds no generation of a store`);
    return { generation, manifest: undefined };
  }

  inventory(generation: number, digest?: string): Inventory {
    const bytes = this.#manifestBytes(generation);
    const manifest = bytes && (digest === undefined || sha256(bytes) === digest) ? this.#parse(generation) : undefined;
    const paths = (entries: readonly FileEntry[]): string[] => entries.map(({ path }) => path);
    if (manifest) {
      const { runs, participants, checkpoints } = manifest;
      return {
        generation,
        manifest,
        digest: sha256(bytes!),
        claimed: manifest,
        runs: paths(runs),
        participants: paths(participants),
        checkpoints,
      };
    }
    this.note(generation, MANIFEST, bytes ? 'is damaged' : 'is missing');
    const text = bytes?.toString() ?? '';
    const [, sequence, nextSurrogate] =
      /"sequence":(\d{1,15}),"nextSurrogate":(\d{1,15})/.exec(text)?.map(Number) ?? [];
    const names = (
      ignoring(ABSENT, () => this.#site.fs.readdirSync(generationPath(this.#site, generation))) ?? []
    ).sort();
    return {
      generation,
      manifest: undefined,
      claimed: { sequence, nextSurrogate },
      runs: names.filter(isRunPath),
      participants: names.filter(isParticipantPath),
      checkpoints: (text.match(CHECKPOINT) ?? []).flatMap(parseCheckpoint),
    };
  }

  /** A file's bytes, whatever they are. A read that the medium fails is damage; any other failure ends the salvage. */
  read(generation: number, path: string): Buffer | undefined {
    const { fs, limits } = this.#site;
    try {
      const file = `${generationPath(this.#site, generation)}/${path}`;
      return readFile(fs, file, ({ size }) => enforce(limits, 'maxOpenBytes', size, path));
    } catch (error) {
      if (!(error instanceof StoreError) && systemCode(error) !== 'EIO') throw error;
      this.note(generation, path, error instanceof StoreError ? 'is too large to read' : 'cannot be read (EIO)');
      return undefined;
    }
  }

  /** The bytes that an entry names: from its own generation, or else from another that has a good copy. */
  readEntry(generation: number, { path, sha256: digest }: FileEntry): Buffer | undefined {
    const own = this.read(generation, path);
    if (own && sha256(own) === digest) return own;
    this.note(generation, path, own ? 'fails its SHA-256' : 'is missing');
    for (const other of this.generations) {
      const copy = other !== generation && this.#manifestBytes(other)?.includes(digest) && this.read(other, path);
      if (copy && sha256(copy) === digest) return copy;
    }
    return undefined;
  }

  /** Whether any manifest, however damaged, recorded these bytes. */
  isRecorded(bytes: Buffer): boolean {
    const digest = sha256(bytes);
    return this.generations.some((generation) => mentions(this.#manifestBytes(generation)?.toString() ?? '', digest));
  }

  /** Whether nothing has been found wrong in a generation. */
  isUntouched(generation: number): boolean {
    return !this.#touched.has(generation);
  }

  note(generation: number, path: string, fault: string): void {
    const name = `${generationName(generation)}/${path}`;
    this.#touched.add(generation);
    if (!this.damage.has(`${name} cannot be read (EIO)`)) this.damage.add(`${name} ${fault}`);
  }

  #pinCurrent(pins: Pins): Pointer | StoreError {
    const pinned = orDamage(() => pins.pinFromCurrent());
    // If CURRENT names a generation that cannot be pinned, it is still the best evidence.
    return pinned instanceof StoreError ? orDamage(() => readCurrent(this.#site)) : pinned;
  }

  #noteLostCurrent(error: StoreError): undefined {
    const [newest] = this.generations;
    // One changed digit looks like a later format, which only the manifest can confirm.
    if (error.code === 'UNSUPPORTED_VERSION' && (newest === undefined || !this.#parse(newest))) throw error;
    if (error.code === 'IO_ERROR') this.damage.add('CURRENT cannot be read (EIO)');
    else
      this.damage.add(
        ['NOT_A_STORE', 'CURRENT_MISSING'].includes(error.code) ? 'CURRENT is missing' : 'CURRENT is damaged',
      );
    return undefined;
  }

  #manifestBytes(generation: number): Buffer | undefined {
    if (!this.#manifests.has(generation)) this.#manifests.set(generation, this.read(generation, MANIFEST));
    return this.#manifests.get(generation);
  }

  #parse(generation: number): Manifest | undefined {
    const bytes = this.#manifestBytes(generation);
    try {
      return bytes && parseManifest(bytes, generation);
    } catch (error) {
      if (error instanceof StoreError) return undefined;
      throw error;
    }
  }
}
