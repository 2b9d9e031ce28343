import { createHash } from 'node:crypto';
import { types } from 'node:util';
import { eachMutation, StoreError } from '../errors.ts';
import { enforce } from '../limits.ts';
import type { Limits } from '../limits.ts';
import { canonicalUuid } from './uuid.ts';
import { isPlainObject, isWellFormed, tagProperties, tagValue } from './values.ts';
import type { Properties, Value } from './values.ts';

/** Nodes and edges are named by UUIDs, and share one space of them. */
export type Mutation =
  | { op: 'createNode'; id: string; labels?: readonly string[]; properties?: Properties }
  | { op: 'createEdge'; id: string; from: string; to: string; type: string; properties?: Properties }
  | { op: 'setProperty'; id: string; key: string; value: Value }
  | { op: 'removeProperty'; id: string; key: string }
  | { op: 'addLabel' | 'removeLabel'; id: string; label: string }
  | { op: 'deleteEdge'; id: string }
  | { op: 'deleteNode'; id: string; detach?: boolean }
  | { op: 'setParticipant'; name: string; bytes: Uint8Array }
  | { op: 'removeParticipant'; name: string };

/** A checked copy of a mutation of the graph, with its values as tagged JSON. */
export type GraphChange =
  | { op: 'createNode'; id: string; labels: readonly string[]; properties: string }
  | { op: 'createEdge'; id: string; from: string; to: string; type: string; properties: string }
  | { op: 'setProperty'; id: string; key: string; value: string }
  | Extract<Mutation, { op: 'removeProperty' | 'addLabel' | 'removeLabel' | 'deleteEdge' | 'deleteNode' }>;
export type ParticipantChange = Extract<Mutation, { name: string }>;
export type Change = GraphChange | ParticipantChange;

/** The order of the fields is part of the format: records and content digests follow it. */
export const FIELDS = {
  createNode: ['id', 'labels', 'properties'],
  createEdge: ['id', 'from', 'to', 'type', 'properties'],
  setProperty: ['id', 'key', 'value'],
  removeProperty: ['id', 'key'],
  addLabel: ['id', 'label'],
  removeLabel: ['id', 'label'],
  deleteEdge: ['id'],
  deleteNode: ['id', 'detach'],
  setParticipant: ['name', 'bytes'],
  removeParticipant: ['name'],
} as const;
export type Field = (typeof FIELDS)[Mutation['op']][number];

export const MAX_LABELS = 1024;
/** Lower case only, since a participant is a file and APFS ignores case. */
export const PARTICIPANT_NAME = /^[a-z0-9][a-z0-9._-]{0,63}$/;

function invalid(message: string): never {
  throw new StoreError('INVALID_MUTATION', message);
}

export function checkLabelCount(count: number): void {
  if (count <= MAX_LABELS) return;
  throw new StoreError('LIMIT_EXCEEDED', `a node has at most ${MAX_LABELS} labels`, { limit: 'labels' });
}

function checkText(given: unknown, field: string): string {
  if (typeof given !== 'string' || !isWellFormed(given)) invalid(`${field} must be a string of well-formed Unicode`);
  return given;
}

function checkName(given: unknown, field: string): string {
  return checkText(given, field) || invalid(`${field} must not be empty`);
}

export function checkField(field: Field, given: unknown): unknown {
  switch (field) {
    case 'id':
    case 'from':
    case 'to':
      return canonicalUuid(given) ?? invalid(`${field} must be a UUID, written as 8-4-4-4-12 hexadecimal digits`);
    case 'type':
    case 'label':
      return checkName(given, field);
    case 'key':
      return checkText(given, field);
    case 'labels': {
      if (given === undefined) return [];
      if (!Array.isArray(given)) invalid('labels must be a list of strings');
      checkLabelCount(given.length);
      return [...new Set(Array.from(given, (label) => checkName(label, 'a label')))];
    }
    case 'properties':
      if (given === undefined) return '{}';
      return isPlainObject(given) ? JSON.stringify(tagProperties(given)) : invalid('properties must be a plain object');
    case 'value':
      return JSON.stringify(tagValue(given));
    case 'detach':
      return given === undefined || typeof given === 'boolean' ? given === true : invalid('detach must be a boolean');
    case 'name':
      if (typeof given === 'string' && PARTICIPANT_NAME.test(given)) return given;
      return invalid('name must be 1 to 64 of a-z, 0-9, ".", "_" and "-", and begin with a letter or digit');
    case 'bytes':
      return types.isUint8Array(given) ? new Uint8Array(given) : invalid('bytes must be bytes');
  }
}

function checkMutation(given: unknown): Change {
  if (!isPlainObject(given) || typeof given.op !== 'string' || !Object.hasOwn(FIELDS, given.op)) {
    invalid(`a mutation is an object whose op is one of ${Object.keys(FIELDS).join(', ')}`);
  }
  const fields: readonly Field[] = FIELDS[given.op as Mutation['op']];
  for (const key of Object.keys(given)) {
    if (key !== 'op' && !fields.includes(key as Field)) invalid(`${given.op} takes only ${fields.join(', ')}`);
  }
  const change: Record<string, unknown> = { op: given.op };
  for (const field of fields) change[field] = checkField(field, given[field]);
  return change as Change;
}

export function checkMutations(mutations: unknown, limits: Limits, first = 0): Change[] {
  if (!Array.isArray(mutations)) throw new StoreError('INVALID_ARGUMENT', 'mutations must be a list');
  enforce(limits, 'maxAffectedRows', mutations.length, 'mutations in the transaction');
  const changes: Change[] = [];
  eachMutation(mutations, (mutation) => changes.push(checkMutation(mutation)), first);
  return changes;
}

/** The name of a transaction or of a checkpoint. */
export function checkIdentifier(given: unknown, what: string): string {
  if (typeof given === 'string' && given.length > 0 && given.length <= 256 && isWellFormed(given)) return given;
  throw new StoreError('INVALID_ARGUMENT', `${what} must be a string of 1 to 256 characters`);
}

export function fieldsOf(change: Change): unknown[] {
  return FIELDS[change.op].map((field) => (change as Record<string, unknown>)[field]);
}

/** What tells an exact retry from another transaction with the same id: 16 bytes, in hexadecimal. */
export function contentDigest(batches: Iterable<readonly Change[]>): string {
  const digest = createHash('sha256');
  for (const changes of batches)
    for (const change of changes) {
      if (change.op === 'setParticipant') {
        digest.update(`${JSON.stringify([change.op, change.name, change.bytes.length])}\n`).update(change.bytes);
      } else {
        digest.update(`${JSON.stringify([change.op, ...fieldsOf(change)])}\n`);
      }
    }
  return digest.digest('hex').slice(0, 32);
}
