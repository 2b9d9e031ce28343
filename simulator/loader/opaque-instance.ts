import { Instance, type Binding, type Listener, type NamedListener } from './instance.ts';

export interface Exports {
  /** The exports that stand for the module as a whole. */
  readonly whole: Readonly<Record<string, unknown>>;
  /** The object whose properties are the other exports. */
  readonly named: Record<string, unknown>;
}

const NAMES_MODULE_EXPORTS = Number.parseInt(process.versions.node) >= 23;

export function exportsOf(value: unknown, isCommonJs: boolean): Exports {
  const whole = isCommonJs && NAMES_MODULE_EXPORTS ? { default: value, 'module.exports': value } : { default: value };
  return { whole, named: Object(value) as Record<string, unknown> };
}

/** Whether an export of this name may stand for the module as a whole. */
export function isWhole(name: string): boolean {
  return name === 'default' || (name === 'module.exports' && NAMES_MODULE_EXPORTS);
}

/** Compilers define some exports, such as `__esModule`, as values that are not enumerable. */
function exportNames(exports: object): string[] {
  return Object.getOwnPropertyNames(exports).filter((name) => {
    const property = Object.getOwnPropertyDescriptor(exports, name) ?? {};
    return property.enumerable || ('value' in property && !/^(name|length|prototype|arguments|caller)$/.test(name));
  });
}

/** As in Node, an export whose getter throws is undefined. */
function valueOf({ named }: Exports, name: string): unknown {
  try {
    return named[name];
  } catch {
    return undefined;
  }
}

/** CommonJS, JSON, a builtin or a shared module: its exports are known only once it has run, and are read then. */
export class OpaqueInstance extends Instance {
  private readonly load: () => Exports;
  private readonly mayExport: (name: string) => boolean;
  private readonly importers: ((exports: Exports) => void)[] = [];
  private exports: Exports | undefined;
  private failure: { readonly error: unknown } | undefined;

  constructor(load: () => Exports, mayExport: (name: string) => boolean) {
    super();
    this.load = load;
    this.mayExport = mayExport;
  }

  evaluate(): undefined {
    if (this.failure) throw this.failure.error;
    if (this.exports) return;
    try {
      this.exports = this.load();
    } catch (error) {
      this.failure = { error };
      throw error;
    }
    this.announce();
  }

  /** Reads the exports anew, for all that import them. */
  announce(): void {
    const { exports } = this;
    if (exports) for (const tell of this.importers) tell(exports);
  }

  resolve(name: string): readonly Binding[] {
    return isWhole(name) || this.mayExport(name) ? [{ owner: this, key: name }] : [];
  }

  listen(name: string, listener: Listener): void {
    this.whenLoaded((exports) => {
      if (Object.hasOwn(exports.whole, name)) listener(exports.whole[name]);
      else if (name in exports.named) listener(valueOf(exports, name));
    });
  }

  watchAll(listener: NamedListener): void {
    this.whenLoaded((exports) => {
      for (const name of exportNames(exports.named)) listener(name, valueOf(exports, name));
      for (const [name, value] of Object.entries(exports.whole)) listener(name, value);
    });
  }

  private whenLoaded(tell: (exports: Exports) => void): void {
    this.importers.push(tell);
    if (this.exports) tell(this.exports);
  }
}
