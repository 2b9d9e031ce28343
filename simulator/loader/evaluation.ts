/**
 * The order in which ES modules run, as ECMAScript's InnerModuleEvaluation gives it. The graph is walked depth first,
 * and a module runs after what it imports. One with top-level await lets the walk go on. Those that wait for it run as
 * soon as it ends, in the order in which the walk left them. The modules of a cycle succeed or fail together.
 */
import { present } from '../../base/invariant.ts';
import { Instance } from './instance.ts';

let nextAsyncOrder = 0;

export abstract class CyclicInstance extends Instance {
  readonly dependencies: Instance[] = [];
  #status: 'linked' | 'evaluating' | 'waiting' | 'evaluated' = 'linked';
  #failure: { readonly error: unknown } | undefined;
  /** The lowest place on the walk's stack that this module's imports lead back to. */
  #lowLink = 0;
  #cycleRoot: CyclicInstance = this;
  /** Set while the module awaits, or waits for one that does. */
  #asyncOrder: number | undefined;
  #unfinished = 0;
  #waiters: CyclicInstance[] | undefined;
  #outcome: Promise<void> | undefined;
  #settle: (() => void) | undefined;

  /** Whether its own code has top-level await. */
  abstract get awaits(): boolean;

  /** Runs its own code, and gives a promise exactly if that awaits. */
  protected abstract execute(): Promise<unknown> | undefined;

  get isEvaluating(): boolean {
    return this.#status === 'evaluating';
  }

  evaluate(): Promise<void> | undefined {
    const stack: CyclicInstance[] = [];
    try {
      this.#visit(stack);
    } catch (error) {
      for (const module of stack) module.#fail(error);
      throw error;
    }
    const root = this.#cycleRoot;
    if (root.#failure) throw root.#failure.error;
    if (root.#status !== 'waiting') return undefined;
    return (root.#outcome ??= new Promise((resolve, reject) => {
      root.#settle = (): void => (root.#failure ? reject(root.#failure.error) : resolve());
    }));
  }

  #visit(stack: CyclicInstance[]): void {
    if (this.#failure) throw this.#failure.error;
    if (this.#status !== 'linked') return;
    this.#status = 'evaluating';
    const place = stack.push(this) - 1;
    this.#lowLink = place;
    for (const dependency of this.dependencies) {
      if (dependency instanceof CyclicInstance) this.#dependOn(dependency, stack);
      else void dependency.evaluate();
    }
    if (this.#unfinished > 0 || this.awaits) this.#asyncOrder = nextAsyncOrder++;
    if (this.#unfinished === 0) this.#run();
    if (this.#lowLink < place) return;
    while (stack.length > place) {
      const member = present(stack.pop(), 'the stack holds this module');
      member.#status = member.#asyncOrder === undefined ? 'evaluated' : 'waiting';
      member.#cycleRoot = this;
    }
  }

  #dependOn(dependency: CyclicInstance, stack: CyclicInstance[]): void {
    dependency.#visit(stack);
    if (dependency.isEvaluating) this.#lowLink = Math.min(this.#lowLink, dependency.#lowLink);
    const awaited = dependency.#cycleRoot;
    if (awaited.#failure) throw awaited.#failure.error;
    if (awaited.#asyncOrder === undefined) return;
    this.#unfinished++;
    (awaited.#waiters ??= []).push(this);
  }

  #run(): void {
    this.execute()?.then(
      () => this.#resumeWaiters(),
      (error: unknown) => this.#fail(error),
    );
  }

  #resumeWaiters(): void {
    if (this.#failure) return;
    this.#succeed();
    const ready = new Set<CyclicInstance>();
    this.#gatherReady(ready);
    for (const module of [...ready].sort((a, b) => (a.#asyncOrder ?? 0) - (b.#asyncOrder ?? 0))) {
      if (module.#failure) continue;
      try {
        module.#run();
        if (!module.awaits) module.#succeed();
      } catch (error) {
        module.#fail(error);
      }
    }
  }

  #gatherReady(ready: Set<CyclicInstance>): void {
    for (const waiter of this.#waiters ?? []) {
      if (ready.has(waiter) || waiter.#cycleRoot.#failure || --waiter.#unfinished > 0) continue;
      ready.add(waiter);
      if (!waiter.awaits) waiter.#gatherReady(ready);
    }
  }

  #succeed(): void {
    this.#asyncOrder = undefined;
    this.#status = 'evaluated';
    this.#settle?.();
  }

  #fail(error: unknown): void {
    if (this.#failure) return;
    this.#failure = { error };
    this.#status = 'evaluated';
    for (const waiter of this.#waiters ?? []) waiter.#fail(error);
    this.#settle?.();
  }
}
