import { StoreError } from '../errors.ts';
import type { Graph } from '../graph/graph.ts';
import { propertiesJson } from '../graph/rows.ts';
import type { Row, TableName } from '../graph/rows.ts';
import { untagProperties } from '../graph/untag.ts';

function hasReadableProperties(row: Row): boolean {
  try {
    untagProperties(propertiesJson(row));
    return true;
  } catch {
    return false;
  }
}

/** Checks, row by row, what opening takes on the word of the base's digest. Gives the number of rows. */
export function auditTable(graph: Graph, name: TableName): number {
  const other = graph.base[name === 'nodes' ? 'edges' : 'nodes'];
  const table = graph.base[name];
  let previous = '';
  for (let index = 0; index < table.length; index++) {
    const row = table.rowAt(index);
    const faults = {
      'is out of order': row.id <= previous,
      'has an id of the other table': name === 'nodes' && other.has(row.id),
      'has a surrogate out of range': row.surrogate < 1 || row.surrogate >= graph.nextSurrogate,
      'has unreadable properties': !hasReadableProperties(row),
      'lacks an endpoint': row.table === 'edges' && !(other.has(row.from) && other.has(row.to)),
    };
    const fault = Object.entries(faults).find(([, found]) => found)?.[0];
    if (fault) throw new StoreError('BASE_INVALID', `${name}.parquet: row ${index} ${fault}`);
    previous = row.id;
  }
  return graph.table(name).length;
}
