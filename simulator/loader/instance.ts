export type Listener = (value: unknown) => void;
export type NamedListener = (name: string, value: unknown) => void;

/** One module in one boot, as an importer sees it. */
export abstract class Instance {
  private ownNamespace: Record<string, unknown> | undefined;

  /** Runs the module, once. The promise is for top-level await. */
  abstract evaluate(): Promise<void> | undefined;

  /** Tells the listener an export's value, now and whenever it changes. False if there can be no such export. */
  abstract watch(name: string, listener: Listener, seen?: Set<Instance>): boolean;

  abstract watchAll(listener: NamedListener, seen?: Set<Instance>): void;

  get namespace(): Record<string, unknown> {
    if (this.ownNamespace) return this.ownNamespace;
    const namespace = Object.create(null, { [Symbol.toStringTag]: { value: 'Module' } }) as Record<string, unknown>;
    this.ownNamespace = namespace;
    this.watchAll((name, value) => (namespace[name] = value));
    return namespace;
  }
}

export interface Exports {
  readonly default: unknown;
  /** The object whose properties are the named exports. */
  readonly named: Record<string, unknown>;
}

export function commonJsExports(exports: unknown): Exports {
  return { default: exports, named: Object(exports) as Record<string, unknown> };
}

/** A compiler's CommonJS has the default export one level down. */
export function compiledDefault(exports: unknown): unknown {
  const compiled = exports as { __esModule?: boolean; default?: unknown } | undefined;
  return compiled?.__esModule && 'default' in compiled ? compiled.default : exports;
}

/** Compilers define some exports, such as `__esModule`, as values that are not enumerable. */
function exportNames(exports: object): string[] {
  return Object.getOwnPropertyNames(exports).filter((name) => {
    const property = Object.getOwnPropertyDescriptor(exports, name) ?? {};
    return property.enumerable || ('value' in property && !/^(name|length|prototype|arguments|caller)$/.test(name));
  });
}

/** CommonJS, JSON, a builtin or a shared module: its exports are known only once it has run, and are read then. */
export class OpaqueInstance extends Instance {
  private readonly load: () => Exports;
  private readonly mayExport: (name: string) => boolean;
  private exports: Exports | undefined;
  private readonly waiting: ((exports: Exports) => void)[] = [];

  constructor(load: () => Exports, mayExport: (name: string) => boolean) {
    super();
    this.load = load;
    this.mayExport = mayExport;
  }

  evaluate(): undefined {
    const exports = (this.exports ??= this.load());
    for (const tell of this.waiting.splice(0)) tell(exports);
  }

  watch(name: string, listener: Listener): boolean {
    if (name !== 'default' && !this.mayExport(name)) return false;
    this.whenLoaded((exports) => {
      if (name === 'default') listener(exports.default);
      else if (name in exports.named) listener(exports.named[name]);
    });
    return true;
  }

  watchAll(listener: NamedListener): void {
    this.whenLoaded((exports) => {
      for (const name of exportNames(exports.named)) listener(name, exports.named[name]);
      if (exports.default !== undefined) listener('default', exports.default);
    });
  }

  private whenLoaded(tell: (exports: Exports) => void): void {
    if (this.exports) tell(this.exports);
    else this.waiting.push(tell);
  }
}
