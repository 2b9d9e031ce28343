import Module, { createRequire } from 'node:module';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { types } from 'node:util';
import { present } from '../../base/invariant.ts';
import type { Compiled, CompiledScript } from './compile.ts';
import { EsInstance } from './es-instance.ts';
import { commonJsExports, type Exports, type Instance, OpaqueInstance } from './instance.ts';
import type { Catalog, Unit } from './unit.ts';

/** What the machine wants to know while modules run. */
export interface RunHooks {
  /** Called once, before the first module that may change global objects. */
  beforeIntrusion(): void;
  /** A module is about to run that keeps a singleton in this global. */
  beforeSingleton(name: string): void;
  /** Node is loading a shared module: call the result when it has. */
  external(): () => void;
}

interface ScriptModule {
  exports: unknown;
  loaded: boolean;
}

/** Re-exports that only running the script would reveal. */
const PASSES_ON = /\bexports\s*=|__exportStar|Object\.keys\(/;
const { extensions } = createRequire(import.meta.url);

/** The modules of one boot. */
export class Registry {
  private readonly catalog: Catalog;
  private readonly hooks: RunHooks | undefined;
  private readonly instances = new Map<string, Instance>();
  /** `require.cache`, from which code may delete. */
  private scripts: Record<string, ScriptModule | undefined> | undefined;
  private intruded = false;

  constructor(catalog: Catalog, hooks: RunHooks | undefined) {
    this.catalog = catalog;
    this.hooks = hooks;
  }

  /** Makes an instance of a module and of all that it imports, and connects them. Runs none of them. */
  link(unit: Unit): Instance {
    const made: EsInstance[] = [];
    try {
      const instance = this.instantiate(unit, made);
      for (const module of made) module.bind();
      return instance;
    } catch (error) {
      for (const module of made) this.instances.delete(module.unit.key);
      throw error;
    }
  }

  async import(specifier: string, parent: Unit): Promise<unknown> {
    // The importer runs to its end first.
    await Promise.resolve();
    const unit = parent.dependency(specifier, 'import');
    const loading = this.instances.has(unit.key) ? undefined : unit.prepare();
    if (loading) await loading.finally(this.hooks?.external());
    const instance = this.link(unit);
    await instance.evaluate();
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
    require.main = process.mainModule;
    return require;
  }

  private instantiate(unit: Unit, made: EsInstance[]): Instance {
    const known = this.instances.get(unit.key);
    if (known) return known;
    const compiled = unit.isReloaded ? this.admit(unit.compiled) : undefined;
    if (compiled?.format !== 'module') {
      const instance = this.opaque(unit, compiled?.source);
      this.instances.set(unit.key, instance);
      return instance;
    }
    const instance = new EsInstance(this, unit, compiled);
    this.instances.set(unit.key, instance);
    made.push(instance);
    for (const specifier of compiled.shape.requests) {
      instance.dependencies.push(this.instantiate(unit.dependency(specifier, 'import'), made));
    }
    return instance;
  }

  private opaque(unit: Unit, source: string | undefined): Instance {
    if (source !== undefined) {
      const load = (): Exports => commonJsExports(this.require(unit));
      return new OpaqueInstance(load, (name) => source.includes(name) || PASSES_ON.test(source));
    }
    const named = (unit.namespace ?? this.require(unit)) as Record<string, unknown>;
    const isModule = unit.namespace !== undefined || types.isModuleNamespaceObject(named);
    const exports = isModule ? { default: named.default, named } : commonJsExports(named);
    const instance = new OpaqueInstance(
      () => exports,
      (name) => name in exports.named,
    );
    instance.evaluate();
    return instance;
  }

  private admit(compiled: Compiled): Compiled {
    if (compiled.intrusive && !this.intruded) {
      this.intruded = true;
      this.hooks?.beforeIntrusion();
    }
    for (const name of compiled.singletons) this.hooks?.beforeSingleton(name);
    return compiled;
  }

  private require(unit: Unit, parent?: ScriptModule): unknown {
    if (!unit.isReloaded) {
      const exports = unit.requireShared();
      return exports === Module ? this.moduleBuiltin() : exports;
    }
    const known = this.scripts?.[unit.file];
    if (known) return known.exports;
    const compiled = this.admit(unit.compiled);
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
    module.require = this.requireFor(unit, module);
    const importer = (specifier: unknown): Promise<unknown> => this.import(String(specifier), unit);
    const scripts = present(this.scripts, 'the cache is made with the first require');
    scripts[file] = module;
    try {
      compiled.run.call(module.exports, module.exports, module.require, module, file, folder, importer);
      module.loaded = true;
      return module.exports;
    } finally {
      if (!module.loaded) delete scripts[file];
    }
  }

  private requireModule(unit: Unit): unknown {
    const instance = this.link(unit);
    if (instance.evaluate()?.catch(() => {})) {
      const error = new Error(`require() cannot load ${unit.file}, which has top-level await. Use import() instead.`);
      throw Object.assign(error, { code: 'ERR_REQUIRE_ASYNC_MODULE' });
    }
    const { namespace } = instance;
    if ('module.exports' in namespace) return namespace['module.exports'];
    if ('default' in namespace && !('__esModule' in namespace))
      Object.defineProperty(namespace, '__esModule', { value: true });
    return namespace;
  }

  /** `node:module`, with a `createRequire` that loads into this boot. */
  private moduleBuiltin(): unknown {
    const createFreshRequire = (from: string | URL): unknown => {
      const file = from instanceof URL || from.startsWith('file:') ? fileURLToPath(from) : from;
      return this.requireFor(this.catalog.base(file.endsWith(path.sep) ? `${file}index.js` : file));
    };
    const builtin: unknown = new Proxy(Module, {
      get: (target, key) =>
        key === 'createRequire' ? createFreshRequire : key === 'Module' ? builtin : Reflect.get(target, key),
    });
    return builtin;
  }
}
