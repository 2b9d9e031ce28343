import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { processFor } from '../../faults/group.ts';
import type { BootSettings, Group } from '../../faults/machine.ts';
import type { Birth, Parcel } from './protocol.ts';

export interface KeyedBirth {
  readonly birth: Birth;
  /** Equal only for equal births. */
  readonly key: string;
}

/** What each process of a group is given. One group after another is given the same, so the last is kept. */
export class Births {
  #last:
    | { readonly terms: string; readonly operations: Group['operations']; readonly births: KeyedBirth[] }
    | undefined;

  of(boot: BootSettings, { processes, concurrency, operations }: Group): KeyedBirth[] {
    const { disk, caveats: _, ...settings } = boot;
    const entries = Object.entries(settings);
    const common = {
      processes,
      concurrency,
      values: Object.fromEntries(entries.filter(([, value]) => typeof value !== 'function')),
      functions: entries.filter(([, value]) => typeof value === 'function').map(([name]) => name),
      startsAfter: disk.startsAfter,
      injects: disk.injector !== undefined,
    };
    const terms = JSON.stringify(common);
    if (terms === this.#last?.terms && areSame(operations, this.#last.operations)) return this.#last.births;

    const parcels = operations.map(({ index, operation }) => ({ index, bytes: packed(operation) }));
    const births = Array.from({ length: processes }, (__, process) => {
      const own = parcels.filter(({ index }) => processFor(index, processes) === process);
      return { birth: { ...common, process, operations: own }, key: `${terms} ${process} ${own.map(keyOf).join()}` };
    });
    this.#last = { terms, operations, births };
    return births;
  }
}

function areSame(some: Group['operations'], others: Group['operations']): boolean {
  return (
    some.length === others.length &&
    some.every(({ index, operation }, at) => index === others[at]?.index && Object.is(operation, others[at].operation))
  );
}

function keyOf({ index, bytes }: Parcel): string {
  return `${index} ${bytes && hash('sha1', bytes, 'base64')}`;
}

function packed(operation: unknown): Uint8Array | undefined {
  try {
    const bytes = serialize(operation);
    return isDeepStrictEqual(deserialize(bytes), operation) ? bytes : undefined;
  } catch {
    return undefined;
  }
}
