import { invariant, present } from '../../base/invariant.ts';
import type { CompiledModule, ModuleBody } from './compile.ts';
import { compiledDefault, Instance, type Listener, type NamedListener } from './instance.ts';
import { isTypeScript } from './resolver.ts';
import type { Imported, Shape } from './rewrite.ts';
import type { Unit } from './unit.ts';

/** What a module needs of the registry that holds it. */
export interface ModuleLoader {
  import(specifier: string, parent: Unit): Promise<unknown>;
  requireFor(parent: Unit): unknown;
}

function undeclared(): never {
  invariant(false, 'a module declares its variables as soon as it is made');
}

/** One ES module in one boot. The rewritten code knows it as `$pc`. */
export class EsInstance extends Instance {
  readonly unit: Unit;
  readonly shape: Shape;
  readonly dependencies: Instance[] = [];
  readonly importer = (specifier: unknown): Promise<unknown> => this.registry.import(String(specifier), this.unit);
  private readonly registry: ModuleLoader;
  private readonly wantsRequire: boolean;
  private readonly body: ReturnType<ModuleBody>;
  private readonly values: unknown[] = [];
  private readonly listeners: (Listener[] | undefined)[] = [];
  private read: (slot: number) => unknown = undeclared;
  private assign: (slot: number, value: unknown) => void = undeclared;
  private ownMeta: object | undefined;
  private started = false;
  private pending: Promise<void> | undefined;
  private failure: { error: unknown } | undefined;

  constructor(registry: ModuleLoader, unit: Unit, compiled: CompiledModule) {
    super();
    this.registry = registry;
    this.unit = unit;
    this.shape = compiled.shape;
    this.wantsRequire = compiled.wantsRequire;
    const body = this.wantsRequire
      ? compiled.bind(registry.requireFor(unit), unit.file, unit.folder, { filename: unit.file, exports: {} })
      : compiled.bind();
    this.body = body(this);
    void this.body.next();
    for (const slot of this.shape.hoisted) this.changed(undefined, slot);
  }

  get meta(): object {
    const { unit } = this;
    return (this.ownMeta ??= {
      __proto__: null,
      url: unit.url,
      filename: unit.file,
      dirname: unit.folder,
      main: false,
      resolve: (specifier: string): string =>
        /^\.{0,2}\//.test(specifier) ? new URL(specifier, unit.url).href : unit.dependency(specifier, 'import').url,
    });
  }

  declare(read: (slot: number) => unknown, assign: (slot: number, value: unknown) => void): void {
    this.read = read;
    this.assign = assign;
  }

  /** An exported variable may have a new value. Passes on the result of the assignment. */
  changed(result: unknown, slot: number): unknown {
    let value: unknown;
    try {
      value = this.read(slot);
    } catch {
      // A variable of the same name was assigned, before the exported one was declared.
      return result;
    }
    if (Object.is(value, this.values[slot])) return result;
    this.values[slot] = value;
    for (const listener of this.listeners[slot] ?? []) listener(value);
    return result;
  }

  /** Connects the imports, once every module that they may come from has an instance. */
  bind(): void {
    this.shape.imports.forEach((imported, slot) => {
      if (this.watchImported(imported, (value) => this.assign(slot, value))) return;
      if (this.mayBeType(imported)) return;
      const from = this.shape.requests[imported.request];
      throw new SyntaxError(`The module '${from}' has no export named '${imported.name}' (${this.unit.file})`);
    });
  }

  evaluate(): Promise<void> | undefined {
    if (this.failure) throw this.failure.error;
    if (this.started) return this.pending;
    this.started = true;
    try {
      let waits: Promise<void>[] | undefined;
      for (const dependency of this.dependencies) {
        const wait = dependency.evaluate();
        if (wait) (waits ??= []).push(wait);
      }
      const running = waits ? Promise.all(waits).then(() => this.run()) : this.run();
      this.pending = running?.then(() => {
        this.pending = undefined;
      });
      return this.pending;
    } catch (error) {
      this.failure = { error };
      throw error;
    }
  }

  watch(name: string, listener: Listener, seen?: Set<Instance>): boolean {
    const exported = this.shape.exports.get(name);
    if (typeof exported === 'number') {
      (this.listeners[exported] ??= []).push(listener);
      listener(this.values[exported]);
      return true;
    }
    if (exported) return this.watchImported(exported, listener);
    if (name === 'default' || seen?.has(this)) return false;
    const visited = (seen ?? new Set<Instance>()).add(this);
    // CommonJS can only say that it may have the name, so every source is asked.
    return this.shape.stars.filter((request) => this.dependency(request).watch(name, listener, visited)).length > 0;
  }

  watchAll(listener: NamedListener, seen = new Set<Instance>()): void {
    if (seen.has(this)) return;
    seen.add(this);
    const { exports, stars } = this.shape;
    for (const name of [...exports.keys()].sort()) this.watch(name, (value) => listener(name, value));
    const inherit: NamedListener = (name, value) => {
      if (name !== 'default' && !exports.has(name)) listener(name, value);
    };
    for (const request of stars) this.dependency(request).watchAll(inherit, seen);
  }

  /** Stripping one file at a time cannot tell that an import which is only passed on is a type. */
  private mayBeType({ request, name }: Imported): boolean {
    const isSame = (it: number | Imported): boolean =>
      typeof it !== 'number' && it.request === request && it.name === name;
    return isTypeScript(this.unit.file) && [...this.shape.exports.values()].some(isSame);
  }

  private watchImported({ request, name }: Imported, listener: Listener): boolean {
    const source = this.dependency(request);
    if (name === 'default' && this.wantsRequire && !(source instanceof EsInstance))
      return source.watch(name, (value) => listener(compiledDefault(value)));
    if (name !== undefined) return source.watch(name, listener);
    listener(source.namespace);
    return true;
  }

  private dependency(request: number): Instance {
    return present(this.dependencies[request], 'each request has an instance before any is linked');
  }

  private run(): Promise<void> | undefined {
    const step = this.body.next();
    return step instanceof Promise ? step.then(() => this.announceAll()) : this.announceAll();
  }

  /** Catches what no statement announced, such as a `var` in a block. */
  private announceAll(): undefined {
    for (let slot = 0; slot < this.shape.locals.length; slot++) this.changed(undefined, slot);
  }
}
