import { StoreError } from '../errors.ts';
import type { Graph } from './graph.ts';
import { checkLabelCount } from './mutations.ts';
import type { GraphChange } from './mutations.ts';
import type { NodeRow, Row, TableName } from './rows.ts';

/** Hears of each row that a change affects. A detaching delete is heard as its edges' deletes, then the node's. */
export type Affected = (change: GraphChange, row: Row) => void;

function find(draft: Graph, id: string, table?: TableName): Row {
  const row = draft.get(id);
  if (row && (table === undefined || row.table === table)) return row;
  throw new StoreError('NOT_FOUND', `id names no ${table?.slice(0, -1) ?? 'node or edge'}`);
}

function create(draft: Graph, change: Extract<GraphChange, { properties: string }>, timestamp: number): Row {
  const { id, properties } = change;
  if (draft.tableOf(id)) throw new StoreError('ALREADY_EXISTS', 'a node or edge already has this id');
  const surrogate = draft.nextSurrogate++;
  if (change.op === 'createNode')
    return { table: 'nodes', id, surrogate, timestamp, labels: change.labels, properties };
  const { from, to } = change;
  const missing = draft.tableOf(from) !== 'nodes' ? 'from' : draft.tableOf(to) !== 'nodes' ? 'to' : undefined;
  if (missing) throw new StoreError('NOT_FOUND', `${missing} names no node`);
  return { table: 'edges', id, surrogate, timestamp, from, to, type: change.type, properties };
}

/** The one meaning of a change, for a commit and for replay alike. After a throw the draft must be dropped. */
export function applyChange(draft: Graph, change: GraphChange, timestamp: number, affected: Affected): void {
  let row: Row;
  switch (change.op) {
    case 'createNode':
    case 'createEdge':
      row = create(draft, change, timestamp);
      draft.set(row.id, row);
      break;
    case 'setProperty':
    case 'removeProperty':
      row = draft.own(find(draft, change.id));
      row.timestamp = timestamp;
      row.properties = { before: row.properties, key: change.key, value: 'value' in change ? change.value : undefined };
      break;
    case 'addLabel':
    case 'removeLabel':
      row = draft.own(find(draft, change.id, 'nodes') as NodeRow);
      row.timestamp = timestamp;
      if (change.op === 'removeLabel') row.labels = row.labels.filter((label) => label !== change.label);
      else if (!row.labels.includes(change.label)) row.labels = [...row.labels, change.label];
      checkLabelCount(row.labels.length);
      break;
    case 'deleteEdge':
      row = find(draft, change.id, 'edges');
      draft.set(row.id, null);
      break;
    case 'deleteNode':
      row = find(draft, change.id, 'nodes');
      for (const { id } of draft.edgesAt(row.id)) {
        if (!change.detach) throw new StoreError('NODE_HAS_EDGES', 'the node has edges; delete them, or set detach');
        applyChange(draft, { op: 'deleteEdge', id }, timestamp, affected);
      }
      draft.set(row.id, null);
      return affected({ ...change, detach: false }, row);
  }
  affected(change, row);
}
