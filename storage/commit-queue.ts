import { StoreError, typed, withTypedErrors } from './errors.ts';
import type { Group, Request } from './group.ts';
import type { Entry, Receipt } from './journal/receipts.ts';
import { reportCommit } from './statistics.ts';
import type { Writer } from './writer.ts';

interface Waiting {
  readonly request: Request;
  readonly resolve: (receipt: Receipt) => void;
  readonly reject: (error: unknown) => void;
}

/** Gathers the commits of one turn of the event loop into as few publications as the limits allow, in order. */
export class CommitQueue {
  readonly #writer: Writer;
  #waiting: Waiting[] = [];

  constructor(writer: Writer) {
    this.#writer = writer;
  }

  add(request: Request): Promise<Receipt> {
    return new Promise((resolve, reject) => {
      if (this.#waiting.push({ request, resolve, reject }) === 1) setImmediate(() => this.drain());
    });
  }

  drain(): void {
    while (this.#waiting.length > 0) this.#serveAll(this.#waiting.splice(0));
  }

  #serveAll(waiting: readonly Waiting[]): void {
    while (waiting.length > 0) waiting = this.#serve(waiting);
  }

  /** Makes at most one publication, and gives back those that are still to be answered. */
  #serve(waiting: readonly Waiting[]): Waiting[] {
    let group: Group | undefined;
    const members: Waiting[] = [];
    // An answer that rests on an unpublished transaction holds only if that commits.
    const provisional = new Map<Waiting, () => void>();
    let served = 0;
    for (; served < waiting.length; served++) {
      const one = waiting[served]!;
      const { id } = one.request;
      const earlier = this.#writer.current.receipts.find(id);
      const sibling = group?.entries.get(id);
      if (earlier) this.#answerRetry(one, earlier);
      else if (sibling) provisional.set(one, () => this.#answerRetry(one, sibling));
      else {
        try {
          group ??= this.#writer.beginGroup();
          if (!group.tryAdd(one.request)) break;
          members.push(one);
        } catch (error) {
          if (members.length === 0) this.#refuse(one, error);
          else provisional.set(one, () => this.#refuse(one, error));
        }
      }
    }
    const rest = waiting.slice(served);
    if (!group || members.length === 0) return rest;
    try {
      this.#writer.publishGroup(group);
    } catch (error) {
      const unanswered = new Set([...members, ...provisional.keys()]);
      const again = waiting.filter((one) => unanswered.has(one));
      if (this.#writer.tryPostponeRewrite(group, error)) return [...again, ...rest];
      if (members.length > 1 && (error as StoreError).code === 'LIMIT_EXCEEDED') {
        this.#serveInHalves(again);
        return rest;
      }
      for (const { reject } of members) reject(error);
      return [...provisional.keys(), ...rest];
    }
    for (const { request, resolve } of members) resolve({ ...group.entries.get(request.id)!.receipt });
    for (const answer of provisional.values()) answer();
    return rest;
  }

  /** Finds those that pass a limit of the whole generation, so that they take no others with them. */
  #serveInHalves(inOrder: readonly Waiting[]): void {
    this.#serveAll(inOrder.slice(0, inOrder.length >> 1));
    this.#serveAll(inOrder.slice(inOrder.length >> 1));
  }

  #answerRetry(one: Waiting, { receipt, content }: Entry): void {
    if (content !== one.request.content) {
      const message = `this transaction id was committed with other mutations, as transaction ${receipt.sequence}`;
      return this.#refuse(one, new StoreError('IDEMPOTENCY_CONFLICT', message));
    }
    try {
      withTypedErrors(() => this.#writer.confirm());
    } catch (error) {
      const { code, message } = error as StoreError;
      const certain = code === 'COMMIT_UNCERTAIN' || code === 'NOT_ADMITTED';
      const why = `the transaction is visible but may not be durable, so retry it: ${message}`;
      return this.#refuse(one, certain ? error : new StoreError('COMMIT_UNCERTAIN', why, { cause: error }));
    }
    this.#report('retried');
    one.resolve({ ...receipt });
  }

  #refuse({ reject }: Waiting, thrown: unknown): void {
    const error = typed(thrown);
    this.#report('rejected', error);
    reject(error);
  }

  #report(outcome: 'retried' | 'rejected', error?: unknown): void {
    const code = (error as StoreError | undefined)?.code;
    const runs = this.#writer.current.manifest.runs.length;
    reportCommit({ outcome, code, path: 'none', transactions: 1, rows: 0, bytes: 0, runs, peakMemoryBytes: 0 });
  }
}
