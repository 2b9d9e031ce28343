/**
 * The first release summed a replay file with its keys in the order of writing. If a formatter has sorted them since, the
 * sum can be checked only by putting them back.
 */
import { isRecord } from '../base/input.ts';

/** That release's keys, by the field that holds the object. */
const ORDERS: ReadonlyMap<string, readonly string[]> = new Map(
  Object.entries({
    '': 'format version scenario finding options workload calls boots',
    scenario: 'name module',
    finding: 'id kind summary',
    options: 'faults fs depth promise seed',
    faults: 'fault path call nth',
    fs: 'name guarantees',
    workload: 'number ids digest values',
    boots: 'survivors order space until fault ending',
    fault: 'fault lasts written reverts operation offset',
    ending: 'crash operation offset continues',
  }).map(([field, keys]) => [field, keys.split(' ')]),
);

const MOST_TRIED = 5040;

/** The texts that the first release may have written for this content. Generated values had keys in their own order. */
export function* releasedTexts(content: Record<string, unknown>): Generator<string> {
  const unknown = new Map<string, string[]>();
  const textWith = (guesses: ReadonlyMap<string, readonly string[]>): string => {
    const restored = (value: unknown, field: string | undefined): unknown => {
      if (Array.isArray(value)) return value.map((item) => restored(item, field));
      if (!isRecord(value)) return value;
      const keys = Object.keys(value).sort();
      const known = field === undefined ? undefined : ORDERS.get(field);
      if (!known) unknown.set(keys.join(), keys);
      const order = known ?? guesses.get(keys.join()) ?? keys;
      keys.sort((a, b) => order.indexOf(a) - order.indexOf(b));
      return Object.fromEntries(keys.map((key) => [key, restored(value[key], known && key)]));
    };
    return JSON.stringify(restored(content, ''));
  };
  yield textWith(new Map());
  let tried = 0;
  for (const guesses of orderings([...unknown].filter(([, keys]) => keys.length > 1))) {
    if (tried++ === MOST_TRIED) return;
    yield textWith(new Map(guesses));
  }
}

type Keys = readonly [name: string, keys: readonly string[]];

/** Every way to give each set of keys one order. */
function* orderings([first, ...rest]: readonly Keys[]): Generator<Keys[]> {
  if (!first) return yield [];
  for (const others of orderings(rest)) for (const keys of permutations(first[1])) yield [[first[0], keys], ...others];
}

function* permutations(items: readonly string[]): Generator<string[]> {
  if (items.length === 0) yield [];
  for (const [at, item] of items.entries())
    for (const rest of permutations(items.toSpliced(at, 1))) yield [item, ...rest];
}
