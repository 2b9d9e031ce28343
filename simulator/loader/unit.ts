import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { watchIfNative } from '../process/addons.ts';
import { outsideBoot } from '../process/context.ts';
import { keepingGlobals } from '../process/globals/guard.ts';
import type { Aliases } from './aliases.ts';
import { compile, type Compiled } from './compile.ts';
import { ownEntry, ownFile } from './own.ts';
import { type Resolved, Resolver, type Style } from './resolver.ts';
import { callingScript } from '../process/script-process.ts';
import { sourceInWorkingFolder } from './working-modules.ts';

const require = createRequire(import.meta.url);

/** The namespaces of shared modules, which last as long as the process. */
const namespaces = new Map<string, object>();

/** What is known of one module, whichever boot runs it. */
export class Unit {
  readonly resolved: Resolved;
  readonly file: string;
  readonly folder: string;
  readonly key: string;
  readonly url: string;
  private readonly catalog: Catalog;
  private readonly found: Record<Style, Map<string, Unit>> = { import: new Map(), require: new Map() };
  private required: unknown;
  private code: Compiled | undefined;

  constructor(catalog: Catalog, resolved: Resolved) {
    this.catalog = catalog;
    this.resolved = resolved;
    this.file = resolved.file;
    this.folder = path.dirname(resolved.file);
    this.key = resolved.file + resolved.query;
    this.url = path.isAbsolute(this.file) ? pathToFileURL(this.file).href + resolved.query : this.file;
  }

  get isReloaded(): boolean {
    return this.resolved.origin === 'fresh' || this.resolved.origin === 'mounted';
  }

  get compiled(): Compiled {
    const edited = this.resolved.origin === 'fresh' ? sourceInWorkingFolder(this.file) : undefined;
    if (edited !== undefined) return outsideBoot(() => compile(this.resolved, edited));
    if (this.code) return this.code;
    const read = (): string => fs.readFileSync(this.file, this.file.endsWith('.wasm') ? 'base64' : 'utf8');
    // A bind may cover the path of a real module.
    const source = this.resolved.origin === 'mounted' ? read() : outsideBoot(read);
    return (this.code = outsideBoot(() => compile(this.resolved, source)));
  }

  /** The namespace that Node gave for a shared module, if it has been imported. */
  get namespace(): object | undefined {
    return namespaces.get(this.file);
  }

  /** What `require` gives for a module that is not reloaded. */
  requireShared(): unknown {
    const exports = this.loadShared();
    watchIfNative(this.file, exports);
    return exports;
  }

  private loadShared(): unknown {
    if (this.resolved.origin === 'builtin') return process.getBuiltinModule(this.file);
    if (this.file.endsWith('.node')) callingScript()?.leave(`loads the addon ${path.basename(this.file)}`);
    // Node 20 cannot require powercut's own TypeScript, nor Jest its ES modules.
    if (this.namespace && (this.file.endsWith('.ts') || ownFile(this.file))) return this.namespace;
    return (this.required ??= keepingGlobals(() => outsideBoot(() => require(this.file) as unknown)));
  }

  dependency(specifier: string, style: Style): Unit {
    const known = this.found[style].get(specifier);
    if (known) return known;
    const unit = this.catalog.unit(this.catalog.resolver.resolve(specifier, this.file, style));
    if (unit.resolved.origin !== 'mounted') this.found[style].set(specifier, unit);
    return unit;
  }

  /** Compiles all that this module imports statically. The promise, if any, is for shared modules that Node must load. */
  prepare(): Promise<void> | undefined {
    const reached = new Set<Unit>([this]);
    for (const unit of reached) for (const next of unit.staticDependencies()) reached.add(next);
    const missing = [...reached].filter(
      (unit) => unit.resolved.origin === 'shared' && !unit.namespace && !/\.(node|json)$/.test(unit.file),
    );
    if (missing.length === 0) return undefined;
    const load = async (): Promise<void> => {
      for (const unit of missing) namespaces.set(unit.file, (await import(unit.url)) as object);
    };
    return keepingGlobals(() => outsideBoot(load));
  }

  staticDependencies(): Unit[] {
    if (!this.isReloaded) return [];
    const { compiled } = this;
    const specifiers =
      compiled.format === 'module'
        ? compiled.shape.requests
        : (compiled.source.match(/(?<=\brequire\(['"])powercut[\w/]*/g) ?? []).filter(ownEntry);
    return specifiers.map((specifier) => this.dependency(specifier, 'import'));
  }
}

/** The modules of one scenario. */
export class Catalog {
  readonly resolver: Resolver;
  private readonly units = new Map<string, Unit>();
  private readonly bases = new Map<string, Unit>();

  constructor(shared: readonly string[], aliases?: Aliases) {
    this.resolver = new Resolver(shared, aliases);
  }

  unit(resolved: Resolved): Unit {
    const unit = new Unit(this, resolved);
    // The simulated disk differs from boot to boot, and a query is often new each time.
    if (resolved.origin === 'mounted' || resolved.query !== '') return unit;
    const known = this.units.get(unit.key);
    if (!known) this.units.set(unit.key, unit);
    return known ?? unit;
  }

  /** A place to resolve from, as given to `createRequire`. It need not exist. */
  base(file: string): Unit {
    const unit = this.bases.get(file) ?? new Unit(this, { file, query: '', origin: 'fresh', declaredEsm: false });
    this.bases.set(file, unit);
    return unit;
  }
}
