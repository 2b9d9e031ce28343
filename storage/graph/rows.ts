import { mapSorted } from './values.ts';
import type { TaggedMap } from './values.ts';

export type TableName = 'nodes' | 'edges';

interface Common {
  readonly id: string;
  readonly surrogate: number;
  /** When the row last changed, in milliseconds since 1970. */
  timestamp: number;
  /** Tagged JSON: as text until a key changes, so that many changes to one row do not each parse it. */
  properties: string | TaggedMap;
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

export function propertiesJson({ properties }: Row): TaggedMap {
  return typeof properties === 'string' ? (JSON.parse(properties) as TaggedMap) : properties;
}

export function propertiesText({ properties }: Row): string {
  return typeof properties === 'string' ? properties : JSON.stringify(mapSorted(properties, (value) => value));
}
