// What the store should do, in the plainest way. It shares no code with the store.
import type { Edge, Mutation, Node, View } from '../../storage/index.ts';

export interface GraphState {
  readonly nodes: Record<string, Node>;
  readonly edges: Record<string, Edge>;
  /** In Latin-1, which keeps every byte and reads well in a report. */
  readonly participants: Record<string, string>;
}

export type Rejection = 'NOT_FOUND' | 'ALREADY_EXISTS' | 'NODE_HAS_EDGES';

export const emptyGraph: GraphState = { nodes: {}, edges: {}, participants: {} };

function mutate({ nodes, edges, participants }: GraphState, mutation: Mutation): Rejection | undefined {
  if ('name' in mutation) {
    if (mutation.op === 'removeParticipant') delete participants[mutation.name];
    else participants[mutation.name] = Buffer.from(mutation.bytes).toString('latin1');
    return undefined;
  }
  const { id } = mutation;
  const node = nodes[id];
  const edge = edges[id];
  switch (mutation.op) {
    case 'createNode':
      if (node ?? edge) return 'ALREADY_EXISTS';
      nodes[id] = { id, labels: [...new Set(mutation.labels)], properties: { ...mutation.properties } };
      break;
    case 'createEdge':
      if (node ?? edge) return 'ALREADY_EXISTS';
      if (!nodes[mutation.from] || !nodes[mutation.to]) return 'NOT_FOUND';
      edges[id] = {
        id,
        from: mutation.from,
        to: mutation.to,
        type: mutation.type,
        properties: { ...mutation.properties },
      };
      break;
    case 'setProperty':
    case 'removeProperty': {
      const entity = node ?? edge;
      if (!entity) return 'NOT_FOUND';
      const entries = Object.entries(entity.properties).filter(([key]) => key !== mutation.key);
      if (mutation.op === 'setProperty') entries.push([mutation.key, mutation.value]);
      (node ? nodes : edges)[id] = { ...entity, properties: Object.fromEntries(entries) };
      break;
    }
    case 'addLabel':
    case 'removeLabel': {
      if (!node) return 'NOT_FOUND';
      const labels = new Set(node.labels);
      if (mutation.op === 'addLabel') labels.add(mutation.label);
      else labels.delete(mutation.label);
      nodes[id] = { ...node, labels: [...labels] };
      break;
    }
    case 'deleteEdge':
      if (!edge) return 'NOT_FOUND';
      delete edges[id];
      break;
    case 'deleteNode': {
      if (!node) return 'NOT_FOUND';
      const attached = Object.values(edges).filter(({ from, to }) => from === id || to === id);
      if (attached.length > 0 && !mutation.detach) return 'NODE_HAS_EDGES';
      for (const found of attached) delete edges[found.id];
      delete nodes[id];
    }
  }
  return undefined;
}

/** The graph after all the mutations, or why they must be rejected. */
export function transact(graph: GraphState, mutations: readonly Mutation[]): GraphState | Rejection {
  const next = { nodes: { ...graph.nodes }, edges: { ...graph.edges }, participants: { ...graph.participants } };
  for (const mutation of mutations) {
    const rejection = mutate(next, mutation);
    if (rejection) return rejection;
  }
  return next;
}

/** What the real store shows, in the same shape. */
export function observe(view: View): GraphState {
  const byId = <T extends { id: string }>(rows: Iterable<T>): Record<string, T> =>
    Object.fromEntries(Array.from(rows, (row) => [row.id, row]));
  const text = (name: string): [string, string] => [name, Buffer.from(view.participant(name)!).toString('latin1')];
  return {
    nodes: byId(view.nodes()),
    edges: byId(view.edges()),
    participants: Object.fromEntries(view.participants().map(text)),
  };
}

/** The nth of some UUIDs that are easy to tell apart. */
export function uuid(n: number): string {
  return `00000000-0000-4000-8000-${String(n).padStart(12, '0')}`;
}
