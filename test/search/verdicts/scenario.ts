// A design as a real scenario, on node:fs and Node's timers.
import fs from 'node:fs';
import { promisify } from 'node:util';
import { after, isDebounced, isSaving, OLD, operationsOf, type Design, type Step } from './designs.ts';

const DELAYS = { soon: 100, later: 5000, hourly: 3_600_000 };

/** Stays synchronous for as long as there is nothing to wait for. */
function run(steps: Generator<Promise<unknown>>, next = steps.next()): Promise<void> | undefined {
  if (next.done) return undefined;
  return next.value.then(
    (value) => run(steps, steps.next(value)),
    (error) => run(steps, steps.throw(error)),
  );
}

class Store {
  items: string[];
  timer: NodeJS.Timeout | undefined;
  readonly #design: Design;
  readonly #dir: string;
  readonly #directory: number;
  /** The saves that have not ended, each as the way to start it. */
  readonly #queue: ((value?: unknown) => void)[] = [];

  constructor(design: Design, dir: string) {
    this.#design = design;
    this.#dir = dir;
    this.#directory = fs.openSync(dir, 'r');
    this.items = this.#load();
  }

  save(): Promise<void> | undefined {
    return run(this.#design.queues ? this.#queued() : this.#saving(this.#design.steps));
  }

  saveAtOnce(): void {
    void run(this.#saving(this.#design.steps.map((step) => ({ ...step, form: 'sync' }))));
  }

  /** A timer has nobody to tell of an error. */
  readonly saveQuietly = (): void => {
    try {
      this.save()?.catch(() => {});
    } catch {}
  };

  #load(): string[] {
    for (const name of this.#design.copies) {
      try {
        return JSON.parse(fs.readFileSync(`${this.#dir}/${name}`, 'utf8'));
      } catch (error) {
        if (error.syscall && error.code !== 'ENOENT' && !this.#design.hidesReadErrors) throw error;
      }
    }
    if (this.#design.startsEmpty) return [];
    throw new Error('no copy is whole');
  }

  *#queued(): Generator<Promise<unknown>> {
    const turn = new Promise((start) => this.#queue.push(start));
    if (this.#queue.length > 1) yield turn;
    try {
      yield* this.#saving(this.#design.steps);
    } finally {
      this.#queue.shift();
      this.#queue[0]?.();
    }
  }

  *#saving(steps: readonly Step[]): Generator<Promise<unknown>> {
    const bytes = Buffer.from(JSON.stringify(this.items));
    const errors: unknown[] = [];
    const started: Promise<unknown>[] = [];
    let file = -1;
    for (const step of steps) {
      const note = (error) =>
        step.ignores === 'all' || (error.code && step.ignores === error.code) || errors.push(error);
      const take = (result) => {
        if (step.call === 'create') file = result;
        if (step.call === 'write' && result < bytes.length) note(new Error('short write'));
      };
      const [name, ...args] = this.#callOf(step, file, bytes);
      if (step.form === 'sync') {
        try {
          take(fs[`${name}Sync`](...args));
        } catch (error) {
          note(error);
        }
      } else {
        const ended = promisify((done) => fs[name](...args, done))().then(take, note);
        if (step.form === 'awaited') yield ended;
        else started.push(ended);
      }
      if (errors.length > 0) break;
    }
    if (started.length > 0) yield Promise.all(started);
    if (errors.length > 0) throw errors[0];
  }

  #callOf({ call, name, to, isExclusive }: Step, file: number, bytes: Buffer): [string, ...unknown[]] {
    const path = `${this.#dir}/${name}`;
    if (call === 'create') return ['open', path, isExclusive ? 'wx' : 'w'];
    if (call === 'write') return ['write', file, bytes, 0, bytes.length, 0];
    if (call === 'rename') return ['rename', path, `${this.#dir}/${to}`];
    if (call === 'unlink') return ['unlink', path];
    return ['fsync', call === 'flush' ? file : this.#directory];
  }
}

export function scenarioOf(design: Design) {
  const { copies, saves, savesHourly, savesAtEnd, closeExits, hasModel } = design;
  const close = (store: Store) => {
    const saved = savesAtEnd === 'in close' ? store.save() : undefined;
    if (!closeExits) return saved;
    return saved ? saved.then(() => process.exit()) : process.exit();
  };
  return {
    setup: ({ dir }) => copies.forEach((name) => fs.writeFileSync(`${dir}/${name}`, JSON.stringify(OLD))),
    open({ dir }) {
      const store = new Store(design, dir);
      if (savesHourly) setTimeout(store.saveQuietly, DELAYS.hourly).unref();
      if (savesAtEnd === 'in an exit hook') process.on('exit', () => store.saveAtOnce());
      return store;
    },
    operations: operationsOf(design),
    apply(store: Store, operation: string) {
      store.items = after(store.items, operation);
      if (isSaving(design, operation)) return store.save();
      clearTimeout(store.timer);
      if (isDebounced(design)) store.timer = setTimeout(store.saveQuietly, DELAYS[saves]);
      return undefined;
    },
    read: (store: Store) => store.items,
    ...(saves !== 'at once' && { durable: (operation: string) => isSaving(design, operation) }),
    ...((savesAtEnd === 'in close' || closeExits) && { close }),
    ...(hasModel && { model: { initial: OLD, step: after } }),
  };
}
