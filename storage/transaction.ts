import { StoreError } from './errors.ts';
import type { Change, Mutation } from './graph/mutations.ts';
import type { View } from './graph/view.ts';
import type { Receipt } from './journal/receipts.ts';

export interface CommitOptions {
  /** Takes the full-Parquet path even if the transaction would fit in a run. */
  readonly bulk?: boolean;
  /** Commits only if the store still holds exactly this many transactions, as a snapshot's `sequence` tells. */
  readonly ifSequence?: number | undefined;
}

/** What a transaction needs of its store. */
export interface TransactionHost {
  check(mutations: readonly Mutation[]): Change[];
  preview(changes: readonly Change[]): View;
  commit(changes: readonly Change[], options: CommitOptions): Promise<Receipt>;
}

/** Gathers mutations in memory. It holds no lock: `commit` applies them to the state of that moment. */
export class Transaction {
  readonly id: string;
  readonly #host: TransactionHost;
  #changes: Change[] | undefined = [];

  constructor(id: string, host: TransactionHost) {
    this.id = id;
    this.#host = host;
  }

  /** Copies the mutations in. If one is malformed, none is added. */
  add(...mutations: Mutation[]): this {
    const changes = this.#open();
    for (const change of this.#host.check(mutations)) changes.push(change);
    return this;
  }

  /** The store as it would be if the transaction committed now. */
  preview(): View {
    return this.#host.preview(this.#open());
  }

  /** Ends the transaction. After a failure it stays open, to be committed again or rolled back. */
  async commit(options: CommitOptions = {}): Promise<Receipt> {
    const changes = this.#open();
    this.#changes = undefined;
    try {
      return await this.#host.commit(changes, options);
    } catch (error) {
      this.#changes = changes;
      throw error;
    }
  }

  /** Drops the mutations. It does nothing once the transaction has ended. */
  rollback(): void {
    this.#changes = undefined;
  }

  #open(): Change[] {
    if (this.#changes) return this.#changes;
    throw new StoreError('CLOSED', 'the transaction has ended');
  }
}
