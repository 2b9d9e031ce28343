import { invariant, present } from '../../base/invariant.ts';
import type { CompiledModule, ModuleBody } from './compile.ts';
import { CyclicInstance } from './evaluation.ts';
import { type Binding, type Instance, type Listener, type NamedListener, type ResolveSet, watch } from './instance.ts';
import { initialized, UNINITIALIZED } from './namespace.ts';
import { isTypeScript } from './resolver.ts';
import type { Imported, Shape } from './shape.ts';
import type { Unit } from './unit.ts';
import { importing } from '../process/patches/platform.ts';

/** What a module needs of the registry that holds it. */
export interface ModuleLoader {
  readonly main: Unit | undefined;
  import(specifier: unknown, parent: Unit): Promise<unknown>;
  requireFor(parent: Unit): unknown;
}

function undeclared(): never {
  invariant(false, 'a module declares its variables before it is linked');
}

/** One ES module in one boot. The rewritten code knows it as `$pc`. */
export class EsInstance extends CyclicInstance {
  readonly unit: Unit;
  readonly shape: Shape;
  readonly importer = (specifier: unknown): Promise<unknown> => this.registry.import(specifier, this.unit);
  readonly initialized = initialized;
  /** Whether it may be part of a cycle, and so may read an import too early. */
  mayCycle = false;
  /** With top-level await, the module can start at once only when this has resolved. */
  ready: Promise<unknown> | undefined;
  private readonly registry: ModuleLoader;
  private readonly compiled: CompiledModule;
  private body: ReturnType<ModuleBody> | undefined;
  private readonly values: unknown[];
  private readonly listeners: (Listener[] | undefined)[] = [];
  private read: (slot: number) => unknown = undeclared;
  private assign: (slot: number, value: unknown) => void = undeclared;
  private ownMeta: object | undefined;

  constructor(registry: ModuleLoader, unit: Unit, compiled: CompiledModule) {
    super();
    this.registry = registry;
    this.unit = unit;
    this.shape = compiled.shape;
    this.compiled = compiled;
    // Compiled to CommonJS, as such TypeScript is, a cycle shows `undefined` and throws nothing.
    this.values = this.shape.locals.map(() => (compiled.wantsRequire ? undefined : UNINITIALIZED));
  }

  get awaits(): boolean {
    return this.shape.awaits;
  }

  get meta(): object {
    const { unit } = this;
    return (this.ownMeta ??= {
      __proto__: null,
      url: unit.url,
      filename: unit.file,
      dirname: unit.folder,
      main: unit === this.registry.main,
      resolve: (specifier: string): string =>
        /^\.{0,2}\//.test(specifier) ? new URL(specifier, unit.url).href : unit.dependency(specifier, 'import').url,
    });
  }

  /** Makes the module's variables and functions, and runs none of its code. */
  instantiate(): void {
    const { compiled, unit } = this;
    const bind = compiled.binder(this.isGuarded);
    const body = compiled.wantsRequire
      ? bind(this.registry.requireFor(unit), unit.file, unit.folder, { filename: unit.file, exports: {} })
      : bind();
    this.body = body(this);
    const paused = this.body.next();
    if (paused instanceof Promise) this.ready = paused;
    for (const slot of this.shape.hoisted) this.changed(undefined, slot);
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

  /** Any of them may have, as after an `eval`. */
  changedAny(result: unknown): unknown {
    for (const slot of this.shape.locals.keys()) this.changed(undefined, slot);
    return result;
  }

  /** Stands for an exported variable in a pattern or in the head of a loop. */
  target(assign: Listener, slot: number): object {
    const set = (value: unknown): unknown => this.changed(assign(value), slot);
    return Object.defineProperty({}, 'value', { set });
  }

  /** Stands for an imported variable that is assigned to. */
  constant(value: unknown): object {
    const set = (): never => {
      throw new TypeError('Assignment to constant variable.');
    };
    return Object.defineProperty({}, 'value', { get: () => value, set });
  }

  nameDefault(declared: object): void {
    Object.defineProperty(declared, 'name', { value: 'default' });
  }

  /** Connects the imports, once every module that they may come from is instantiated. */
  bind(): void {
    importing.file = this.unit.file;
    try {
      this.bindImports();
    } finally {
      importing.file = undefined;
    }
  }

  private bindImports(): void {
    const { isGuarded } = this;
    this.shape.imports.forEach((imported, slot) => {
      const assign: Listener = (value) => this.assign(slot, value === UNINITIALIZED && !isGuarded ? undefined : value);
      if (!watch(this.resolveImported(imported), assign) && !this.mayBeType(imported)) throw this.missing(imported);
    });
    if (isTypeScript(this.unit.file)) return;
    for (const exported of this.shape.exports.values()) {
      if (typeof exported !== 'number' && !watch(this.resolveImported(exported), () => {}))
        throw this.missing(exported);
    }
  }

  resolve(name: string, seen?: ResolveSet): readonly Binding[] {
    const exported = this.shape.exports.get(name);
    if (typeof exported === 'number') return [{ owner: this, key: exported }];
    const asked = seen ?? [];
    if (asked.some((other) => other.module === this && other.name === name)) return [];
    asked.push({ module: this, name });
    if (exported) return this.resolveImported(exported, asked);
    return name === 'default'
      ? []
      : this.shape.stars.flatMap((request) => this.dependency(request).resolve(name, asked));
  }

  listen(slot: number, listener: Listener): void {
    (this.listeners[slot] ??= []).push(listener);
    listener(this.values[slot]);
  }

  watchAll(listener: NamedListener): void {
    const names = new Set<string>();
    const sources = new Set<Instance>([this]);
    for (const source of sources) {
      if (!(source instanceof EsInstance)) continue;
      for (const name of source.shape.exports.keys()) names.add(name);
      for (const request of source.shape.stars) sources.add(source.dependency(request));
    }
    for (const name of names) watch(this.resolve(name), (value) => listener(name, value));
    const inherit: NamedListener = (name, value) => {
      if (name !== 'default' && !names.has(name)) listener(name, value);
    };
    for (const source of sources) if (!(source instanceof EsInstance)) source.watchAll(inherit);
  }

  protected execute(): Promise<unknown> | undefined {
    const step = present(this.body, 'a module is instantiated before it runs').next();
    return step instanceof Promise ? step : undefined;
  }

  private get isGuarded(): boolean {
    return this.mayCycle && !this.compiled.wantsRequire;
  }

  /** Stripping one file at a time cannot tell that an import which is only passed on, or described, is a type. */
  private mayBeType({ request, name, local }: Imported & { readonly local: string }): boolean {
    if (this.compiled.inMetadata.includes(local)) return true;
    const isSame = (it: number | Imported): boolean =>
      typeof it !== 'number' && it.request === request && it.name === name;
    return isTypeScript(this.unit.file) && [...this.shape.exports.values()].some(isSame);
  }

  private missing(imported: Imported): SyntaxError {
    const lack = this.resolveImported(imported).length > 0 ? 'conflicting star exports' : 'no export';
    const from = this.shape.requests[imported.request];
    return new SyntaxError(`The module '${from}' has ${lack} named '${imported.name}' (${this.unit.file})`);
  }

  private resolveImported({ request, name }: Imported, seen?: ResolveSet): readonly Binding[] {
    const owner = this.dependency(request);
    if (name === undefined) return [{ owner, key: undefined }];
    const unwraps = name === 'default' && this.compiled.wantsRequire && !(owner instanceof EsInstance);
    return unwraps ? [{ owner, key: name, unwraps }] : owner.resolve(name, seen);
  }

  private dependency(request: number): Instance {
    return present(this.dependencies[request], 'each request has an instance before any is linked');
  }
}
