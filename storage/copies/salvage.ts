// Puts what is intact in a damaged store into a new one. The original is only read.
import { StoreError } from '../errors.ts';
import { auditTable } from '../generations/audit.ts';
import { encodeManifest, PARTICIPANT_PREFIX } from '../generations/manifest.ts';
import type { CheckpointEntry, Pointer } from '../generations/manifest.ts';
import { Pins } from '../generations/pins.ts';
import { planBase } from '../generations/plans.ts';
import { generationName } from '../generations/site.ts';
import type { Site } from '../generations/site.ts';
import { copyGeneration } from './backup.ts';
import { recover } from './recover.ts';
import type { Loss, Recovered } from './recover.ts';
import { isWithin, writeCopy } from './target.ts';
import type { Target } from './target.ts';
import { Wreck } from './wreck.ts';

export interface SalvageOptions {
  /** If a base table is lost, keeps the other rows of the latest state, and not an earlier whole state. */
  readonly partial: boolean;
  /** Takes a file for which no digest is left. */
  readonly unverified: boolean;
}

export interface SalvageReport {
  /** Whether the new store holds all that the old one did. */
  readonly complete: boolean;
  readonly generation: number;
  readonly sequence: number;
  readonly nodes: number;
  readonly edges: number;
  readonly participants: readonly string[];
  readonly checkpoints: readonly string[];
  readonly leftBehind: readonly Loss[];
  readonly damage: readonly string[];
  readonly warnings: readonly string[];
}

/** A checkpoint to look for. Where the manifest that named it is lost, only its generation is known. */
type Wanted = Pick<CheckpointEntry, 'name' | 'generation'> & Partial<CheckpointEntry>;

const sequenceOf = ({ receipts }: Recovered): number => receipts.count;

/** The last transaction that a generation held, or `null` if the damage hides that. */
function lastSequence(found: Recovered): number | null {
  const { manifest, claimed } = found.inventory;
  if (manifest) return manifest.sequence;
  const seen = found.transactions.reduce((most, { receipt }) => Math.max(most, receipt.sequence), sequenceOf(found));
  return claimed.sequence === seen ? seen : null;
}

class Salvage {
  readonly #site: Site;
  readonly #wreck: Wreck;
  readonly #options: SalvageOptions;
  readonly #head: Recovered;
  readonly #losses: Loss[] = [];
  readonly #warnings = new Set<string>();

  constructor(site: Site, wreck: Wreck, options: SalvageOptions) {
    this.#site = site;
    this.#wreck = wreck;
    this.#options = options;
    const { generation, manifest } = wreck.findHead();
    this.#head = this.#recover(generation, manifest);
    if (manifest !== undefined) return;
    this.#warnings.add(
      `${generationName(generation)} was taken for the current generation; its last commit may never have been acknowledged`,
    );
    for (const newer of wreck.generations.filter((found) => found > generation)) {
      const cause = 'it has no valid manifest, and nothing shows that it was ever published';
      this.#losses.push({ what: 'generation', name: generationName(newer), cause });
    }
  }

  into(to: Site): SalvageReport {
    const wanted = this.#wantedCheckpoints();
    const state = this.#chooseState(wanted);
    const graph = state.graph.folded();
    const [nodes, edges] = [auditTable(graph, 'nodes'), auditTable(graph, 'edges')];
    const generation = 1 + Math.max(this.#head.inventory.generation, ...this.#wreck.generations);
    this.#accountFor(state);
    let checkpoints: CheckpointEntry[] = [];
    writeCopy(this.#site, to, (target) => {
      checkpoints = wanted.flatMap((checkpoint) => this.#saveCheckpoint(checkpoint, target) ?? []);
      if (!state.whole && nodes + state.participants.size + checkpoints.length === 0) {
        throw new StoreError(
          'BASE_INVALID',
          `nothing is intact, so no store was made: ${[...this.#wreck.damage].join('; ')}`,
        );
      }
      return this.#write({ ...state, graph }, generation, checkpoints, target);
    });
    return {
      complete: this.#losses.length === 0,
      generation,
      sequence: sequenceOf(state),
      nodes,
      edges,
      participants: [...state.participants.keys()].sort(),
      checkpoints: checkpoints.map(({ name }) => name),
      leftBehind: this.#losses,
      damage: [...this.#wreck.damage],
      warnings: [...this.#warnings],
    };
  }

  #recover(generation: number, digest: string | undefined): Recovered {
    return recover(this.#wreck, this.#wreck.inventory(generation, digest), this.#options.unverified);
  }

  #older(): number[] {
    return this.#wreck.generations.filter((generation) => generation < this.#head.inventory.generation);
  }

  #wantedCheckpoints(): Wanted[] {
    const { manifest, checkpoints } = this.#head.inventory;
    if (manifest) return [...checkpoints];
    this.#warnings.add(
      'the manifest is not intact: the name of a checkpoint may be wrong, and what lost its files too cannot be listed',
    );
    // Any older generation may have been a checkpoint. Their own manifests can still tell the names.
    const told = [...checkpoints, ...this.#older().flatMap((older) => this.#wreck.inventory(older).checkpoints)];
    const names = new Set<string>();
    return this.#older()
      .map((generation) => {
        const known = told.find((entry) => entry.generation === generation && !names.has(entry.name));
        const name = known?.name ?? generationName(generation);
        if (!known) this.#warnings.add(`${name} may have been a checkpoint, whose name is lost`);
        names.add(name);
        return { name, generation };
      })
      .reverse();
  }

  /** The latest whole state. The rows that are left of the current one serve if there is none, or on request. */
  #chooseState(checkpoints: readonly Wanted[]): Recovered {
    const head = this.#head;
    if (head.whole ? sequenceOf(head) === lastSequence(head) : this.#options.partial) return head;
    let best = head;
    for (const generation of this.#older()) {
      const digest = checkpoints.find((checkpoint) => checkpoint.generation === generation)?.manifest;
      const found = this.#recover(generation, digest);
      if (found.whole && sequenceOf(found) > (best.whole ? sequenceOf(best) : 0)) best = found;
    }
    return best;
  }

  #accountFor(state: Recovered): void {
    const head = this.#head;
    const [kept, last] = [sequenceOf(state), lastSequence(head)];
    const stateName = generationName(state.inventory.generation);
    if (kept !== last) {
      const ids = head.transactions.filter(({ receipt }) => receipt.sequence > kept).map(({ receipt }) => receipt.id);
      const broken =
        last === null && ids.length === 0
          ? 'there may be none: the manifest that counted them is lost'
          : 'the first is not intact, and the others rest on it';
      const cause =
        state === head || head.whole
          ? broken
          : `their base is not intact, so the state is that of ${stateName}; --partial keeps the later rows that are intact`;
      this.#losses.push({ what: 'transactions', from: kept + 1, to: last, ids, cause });
    }
    this.#losses.push(...state.losses);
    for (const path of head.inventory.participants) {
      const name = path.slice(PARTICIPANT_PREFIX.length);
      const [latest, saved] = [head.participants.get(name), state.participants.get(name)];
      if (state === head || (latest && saved && Buffer.compare(latest, saved) === 0)) continue;
      const cause = saved
        ? `the version of ${stateName} is kept, and the latest ${latest ? 'differs' : 'is not intact'}`
        : `the state of ${stateName} lacks it`;
      this.#losses.push({ what: 'participant', name, cause });
    }
    if (kept !== lastSequence(state) && state.participants.size > 0) {
      this.#warnings.add(
        `the participants are the latest of ${stateName}: a transaction that was left behind may have set them`,
      );
    }
    if (!state.whole)
      this.#warnings.add('the graph is only part of a state: each row is as it was, and others are lost');
  }

  #saveCheckpoint({ name, generation, manifest, sequence }: Wanted, target: Target): CheckpointEntry | undefined {
    const found = this.#recover(generation, manifest);
    const expected = sequence ?? lastSequence(found);
    const lacks: string[] = found.losses.filter(({ what }) => what !== 'receipts').map(({ cause }) => cause);
    if (sequenceOf(found) !== expected)
      lacks.push(`${generationName(generation)} is intact only up to transaction ${sequenceOf(found)}`);
    if (!found.whole || lacks.length > 0) {
      this.#losses.push({ what: 'checkpoint', name, cause: lacks.join('; ') });
      return undefined;
    }
    const digest = found.inventory.digest;
    // An untouched one is copied, so that checkpoints go on sharing their files.
    const pointer =
      digest !== undefined && this.#wreck.isUntouched(generation)
        ? copyGeneration(this.#site, { generation, manifest: digest }, target)
        : this.#write(found, generation, [], target);
    return { name, ...pointer, sequence: sequenceOf(found) };
  }

  #write(state: Recovered, generation: number, checkpoints: readonly CheckpointEntry[], target: Target): Pointer {
    for (const path of state.unverified)
      this.#warnings.add(`${path} was taken with no digest to check, and may hold wrong data`);
    const { limits } = this.#site;
    const { manifest, fresh } = planBase(
      { ...state, receipts: state.receipts.encode([]), checkpoints },
      generation,
      limits,
    );
    return target.add(generation, encodeManifest(manifest, limits), ({ path }) => fresh.get(path)!);
  }
}

export function salvage(site: Site, to: string, options: SalvageOptions): SalvageReport {
  if (isWithin(site, to, site.dir)) {
    throw new StoreError(
      'INVALID_ARGUMENT',
      `${to} lies in the store, which salvage leaves as it is; name another directory`,
    );
  }
  const pins = new Pins(site);
  try {
    return new Salvage(site, new Wreck(site, pins), options).into(site.at(to));
  } finally {
    pins.releaseAll();
  }
}
