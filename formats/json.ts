/** The one way in which powercut reads the JSON that it, or a user, has stored. */
import { readFileSync } from 'node:fs';
import { CannotCheck } from '../base/cannot-check.ts';
import { isRecord } from '../base/input.ts';

/** A kind of stored file, and what to tell its owner when it cannot be used. */
export interface StoredFile {
  /** Such as `replay file`. */
  readonly noun: string;
  readonly ifUnreadable: string;
  readonly ifDamaged: string;
}

export interface VersionedFile extends StoredFile {
  /** Its `format` field is this with `powercut-` before it. */
  readonly format: string;
  /** The versions that this release reads. */
  readonly versions: readonly number[];
}

export function readText({ noun, ifUnreadable }: StoredFile, path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw new CannotCheck(`Could not read the ${noun} ${path}: ${(error as Error).message}.`, ifUnreadable);
  }
}

export function damaged({ noun, ifDamaged }: StoredFile, path: string, why: string): CannotCheck {
  return new CannotCheck(`The ${noun} ${path} is damaged: ${why}.`, ifDamaged);
}

export function parseJson(kind: StoredFile, path: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw damaged(kind, path, `it is not JSON in UTF-8 (${(error as Error).message})`);
  }
}

export function readVersioned(kind: VersionedFile, path: string): Record<string, unknown> {
  const content = parseJson(kind, path, readText(kind, path));
  const format = `powercut-${kind.format}`;
  if (!isRecord(content) || content.format !== format)
    throw damaged(kind, path, `its "format" is not "${format}", so it is not a ${kind.noun}`);
  if (kind.versions.includes(content.version as number)) return content;
  throw new CannotCheck(
    `${path} has ${kind.format} format version ${String(content.version)}; this release reads ${kind.versions.join(' and ')}.`,
    'Upgrade powercut.',
  );
}

/** JSON with the keys of every object sorted, so that a formatter cannot change it. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_, inner: unknown) =>
    isRecord(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
}
