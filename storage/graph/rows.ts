import { mapSorted } from './values.ts';
import type { Tagged, TaggedMap } from './values.ts';

export type TableName = 'nodes' | 'edges';

/** One change of a key, on top of the properties before it. With no `value` the key is removed. */
export interface Edit {
  readonly before: string | Edit;
  readonly key: string;
  readonly value: string | undefined;
}

interface Common {
  readonly id: string;
  readonly surrogate: number;
  /** When the row last changed, in milliseconds since 1970. */
  timestamp: number;
  /** Tagged JSON. Edits are applied when it is next read, so that a change costs the same on a row of any size. */
  properties: string | Edit;
}

export interface NodeRow extends Common {
  readonly table: 'nodes';
  labels: readonly string[];
}

export interface EdgeRow extends Common {
  readonly table: 'edges';
  readonly from: string;
  readonly to: string;
  readonly type: string;
}

export type Row = NodeRow | EdgeRow;

function applyEdits(last: Edit): string {
  const edits: Edit[] = [];
  let step: string | Edit = last;
  for (; typeof step !== 'string'; step = step.before) edits.push(step);
  // With no prototype, `__proto__` is a key like any other.
  const map = Object.setPrototypeOf(JSON.parse(step), null) as TaggedMap;
  for (const { key, value } of edits.reverse()) {
    if (value === undefined) delete map[key];
    else map[key] = JSON.parse(value) as Tagged;
  }
  return JSON.stringify(mapSorted(map, (value) => value));
}

export function propertiesText(row: Row): string {
  return typeof row.properties === 'string' ? row.properties : (row.properties = applyEdits(row.properties));
}

export function propertiesJson(row: Row): TaggedMap {
  return JSON.parse(propertiesText(row)) as TaggedMap;
}
