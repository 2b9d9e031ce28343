import fc from 'fast-check';
import type { Mutation, Value } from '../../storage/index.ts';
import { uuid } from './reference.ts';

/** Mutations of so few ids and keys that they keep meeting. Some will be rejected, as an edge with no node is. */
export function mutationsOf(value: fc.Arbitrary<Value>, key: fc.Arbitrary<string>): fc.Arbitrary<Mutation> {
  const node = fc.constantFrom(1, 2, 3, 4).map(uuid);
  const edge = fc.constantFrom(5, 6, 7, 4).map(uuid);
  const id = fc.oneof(node, node, edge);
  const label = fc.constantFrom('Person', 'Place');
  const name = fc.constantFrom('ontology', 'knowledge', 'provenance');
  const properties = fc.array(fc.tuple(key, value), { maxLength: 2 }).map((entries) => Object.fromEntries(entries));
  const of = (
    weight: number,
    op: Mutation['op'],
    fields: Record<string, fc.Arbitrary<unknown>>,
  ): fc.WeightedArbitrary<Mutation> => ({
    weight,
    arbitrary: fc.record(fields).map((drawn) => ({ op, ...drawn }) as Mutation),
  });
  return fc.oneof(
    of(4, 'createNode', { id: node, labels: fc.array(label, { maxLength: 2 }), properties }),
    of(4, 'createEdge', { id: edge, from: node, to: node, type: fc.constantFrom('KNOWS', 'NEAR'), properties }),
    of(4, 'setProperty', { id, key, value }),
    of(1, 'removeProperty', { id, key }),
    of(1, 'addLabel', { id: node, label }),
    of(1, 'removeLabel', { id: node, label }),
    of(1, 'deleteEdge', { id: edge }),
    of(1, 'deleteNode', { id: node, detach: fc.boolean() }),
    of(2, 'setParticipant', { name, bytes: fc.uint8Array({ maxLength: 8 }) }),
    of(1, 'removeParticipant', { name }),
  );
}
