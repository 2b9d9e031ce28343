import Module, { createRequire, isBuiltin } from 'node:module';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { types } from 'node:util';
import { present } from '../../base/invariant.ts';
import type { Compiled, CompiledScript } from './compile.ts';
import { EsInstance } from './es-instance.ts';
import type { Instance } from './instance.ts';
import { type Exports, exportsOf, OpaqueInstance } from './opaque-instance.ts';
import type { Catalog, Unit } from './unit.ts';

/** What the machine wants to know while modules run. */
export interface RunHooks {
  /** A module is about to run, which stack traces know by this path or URL. */
  evaluating(file: string): void;
  /** Node is loading a shared module: call the result when it has. */
  external(): () => void;
  /** Whether the first module is the program, and no scenario. */
  readonly isMain?: boolean;
}

interface ScriptModule {
  exports: unknown;
  loaded: boolean;
  readonly children: ScriptModule[];
}

/** Re-exports that only running the script would reveal. */
const PASSES_ON = /\bexports\s*=|__exportStar|Object\.keys\(/;

function codedError(code: string, message: string): Error {
  return Object.assign(new Error(message), { code });
}

/** The ES modules that this one imports, directly or not, and itself. */
function graphOf(instance: Instance): EsInstance[] {
  const reached = new Set([instance]);
  for (const module of reached)
    if (module instanceof EsInstance) for (const next of module.dependencies) reached.add(next);
  return [...reached].filter((module) => module instanceof EsInstance);
}

const { extensions } = createRequire(import.meta.url);

function searchPathsOf(file: string): string[] {
  return createRequire(file).resolve.paths('package') ?? [];
}

/** The modules of one boot. */
export class Registry {
  private readonly catalog: Catalog;
  private readonly hooks: RunHooks | undefined;
  private readonly instances = new Map<string, Instance>();
  /** Resolves when every module with top-level await can start at once. */
  private ready: Promise<unknown> | undefined;
  /** `require.cache`, from which code may delete. */
  private scripts: Record<string, ScriptModule | undefined> | undefined;

  /** The module that runs as the program, if one does. */
  readonly main: Unit | undefined;
  private mainModule: ScriptModule | undefined;

  constructor(catalog: Catalog, hooks: RunHooks | undefined, main?: Unit) {
    this.main = main;
    this.catalog = catalog;
    this.hooks = hooks;
  }

  /** Makes an instance of a module and of all that it imports, and connects them. Runs none of them. */
  link(unit: Unit): Instance {
    const made: EsInstance[] = [];
    try {
      const instance = this.instantiate(unit, made);
      for (const module of made) module.instantiate();
      for (const module of made) module.bind();
      for (const { ready } of made) if (ready) this.ready = ready;
      return instance;
    } catch (error) {
      for (const module of made) this.instances.delete(module.unit.key);
      throw error;
    }
  }

  /** Runs a module that has just been linked. */
  evaluate(instance: Instance): Promise<void> | undefined {
    return this.ready ? this.ready.then(() => instance.evaluate()) : instance.evaluate();
  }

  async import(given: unknown, parent: Unit): Promise<unknown> {
    const specifier = String(given);
    // The importer runs to its end first.
    await Promise.resolve();
    const unit = parent.dependency(specifier, 'import');
    const loading = this.instances.has(unit.key) ? undefined : unit.prepare();
    if (loading) await loading.finally(this.hooks?.external());
    const instance = this.link(unit);
    await this.evaluate(instance);
    return instance.namespace;
  }

  requireFor(parent: Unit, module?: ScriptModule): unknown {
    const require = (specifier: string): unknown => this.require(parent.dependency(specifier, 'require'), module);
    const resolve = (specifier: string, options?: { paths?: string[] }): string =>
      options?.paths
        ? createRequire(parent.file).resolve(specifier, options)
        : parent.dependency(specifier, 'require').file;
    resolve.paths = (specifier: string): string[] | null => createRequire(parent.file).resolve.paths(specifier);
    require.resolve = resolve;
    require.cache = this.scripts ??= Object.create(null) as Record<string, ScriptModule>;
    require.extensions = extensions;
    require.main = this.main ? this.mainModule : process.mainModule;
    return require;
  }

  private instantiate(unit: Unit, made: EsInstance[]): Instance {
    const known = this.instances.get(unit.key);
    if (known) return known;
    const compiled = unit.isReloaded ? this.admit(unit) : undefined;
    if (compiled?.format !== 'module') {
      const instance = this.opaque(unit, compiled?.source);
      this.instances.set(unit.key, instance);
      return instance;
    }
    const instance = new EsInstance(this, unit, compiled);
    this.instances.set(unit.key, instance);
    made.push(instance);
    // Until its imports are all there, whatever imports it closes a cycle.
    instance.mayCycle = true;
    let mayCycle = false;
    for (const specifier of compiled.shape.requests) {
      const dependency = this.instantiate(unit.dependency(specifier, 'import'), made);
      instance.dependencies.push(dependency);
      mayCycle ||= dependency instanceof EsInstance && dependency.mayCycle;
    }
    instance.mayCycle = mayCycle;
    return instance;
  }

  private opaque(unit: Unit, source: string | undefined): Instance {
    if (source !== undefined) {
      const load = (): Exports => exportsOf(this.require(unit), !unit.file.endsWith('.json'));
      return new OpaqueInstance(load, (name) => source.includes(name) || PASSES_ON.test(source));
    }
    const named = (unit.namespace ?? this.require(unit)) as Record<string, unknown>;
    const isModule = unit.namespace !== undefined || types.isModuleNamespaceObject(named);
    const exports = isModule ? { whole: {}, named } : exportsOf(named, false);
    const instance = new OpaqueInstance(
      () => exports,
      (name) => name in exports.named,
    );
    instance.evaluate();
    return instance;
  }

  private admit(unit: Unit): Compiled {
    const { compiled } = unit;
    this.hooks?.evaluating(compiled.filename);
    return compiled;
  }

  private require(unit: Unit, parent?: ScriptModule): unknown {
    if (!unit.isReloaded) {
      const exports = unit.requireShared();
      return exports === Module ? this.moduleBuiltin() : exports;
    }
    const known = this.scripts?.[unit.file];
    if (known && parent && !parent.children.includes(known)) parent.children.push(known);
    if (known) return known.exports;
    const compiled = this.admit(unit);
    return compiled.format === 'script' ? this.runScript(unit, compiled, parent) : this.requireModule(unit);
  }

  private runScript(unit: Unit, compiled: CompiledScript, parent: ScriptModule | undefined): unknown {
    const { file, folder } = unit;
    const module = {
      id: file,
      filename: file,
      path: folder,
      // A module without a parent takes itself for the program.
      parent: parent ?? {},
      children: [],
      paths: [],
      exports: {},
      loaded: false,
      require: undefined as unknown,
    };
    if (unit === this.main) {
      this.mainModule = Object.assign(module, { id: '.', parent: null, paths: searchPathsOf(file) });
      Object.assign(process, { mainModule: module });
    }
    module.require = this.requireFor(unit, module);
    const importer = (specifier: unknown): Promise<unknown> => this.import(specifier, unit);
    const scripts = present(this.scripts, 'the cache is made with the first require');
    scripts[file] = module;
    parent?.children.push(module);
    try {
      compiled.run.call(module.exports, module.exports, module.require, module, file, folder, importer);
      module.loaded = true;
      return module.exports;
    } finally {
      if (!module.loaded) {
        delete scripts[file];
        parent?.children.splice(parent.children.indexOf(module), 1);
      }
    }
  }

  private requireModule(unit: Unit): unknown {
    const instance = this.link(unit);
    const graph = graphOf(instance);
    if (graph.some(({ awaits }) => awaits)) {
      throw codedError(
        'ERR_REQUIRE_ASYNC_MODULE',
        `require() cannot load ${unit.file}, which has top-level await. Use import() instead.`,
      );
    }
    if (graph.some(({ isEvaluating }) => isEvaluating)) {
      throw codedError('ERR_REQUIRE_CYCLE_MODULE', `require() cannot load ${unit.file} in a cycle.`);
    }
    void instance.evaluate();
    const { namespace } = instance;
    if ('module.exports' in namespace) return namespace['module.exports'];
    return 'default' in namespace && !('__esModule' in namespace) ? instance.facade : namespace;
  }

  /** `node:module`, with a `createRequire` and a `syncBuiltinESMExports` that act on this boot. */
  private moduleBuiltin(): unknown {
    const createFreshRequire = (from: string | URL): unknown => {
      const file = from instanceof URL || from.startsWith('file:') ? fileURLToPath(from) : from;
      return this.requireFor(this.catalog.base(file.endsWith(path.sep) ? `${file}index.js` : file));
    };
    const syncBuiltinESMExports = (): void => {
      for (const [key, instance] of this.instances)
        if (isBuiltin(key) && instance instanceof OpaqueInstance) instance.announce();
    };
    const own: Record<PropertyKey, unknown> = { createRequire: createFreshRequire, syncBuiltinESMExports };
    const builtin = new Proxy(Module, {
      get: (target, key): unknown => (Object.hasOwn(own, key) ? own[key] : Reflect.get(target, key)),
    });
    own.Module = builtin;
    return builtin;
  }
}
