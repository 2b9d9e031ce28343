import { createNamespace, type Namespace } from './namespace.ts';

export type Listener = (value: unknown) => void;
export type NamedListener = (name: string, value: unknown) => void;

/** Where an export's value is kept. */
export interface Binding {
  readonly owner: Instance;
  /** The slot of an ES module's variable, or the name of another module's export. Nothing means the namespace. */
  readonly key: number | string | undefined;
  /** Set where the importer expects a compiler's default export, one level down. */
  readonly unwraps?: boolean;
}

/** The exports that one search has asked for, which ends it in a cycle. */
export type ResolveSet = { readonly module: Instance; readonly name: string }[];

/** One module in one boot, as an importer sees it. */
export abstract class Instance {
  private ownNamespace: Namespace | undefined;
  private ownFacade: Namespace | undefined;

  /** Runs the module, once. The promise is for top-level await. */
  abstract evaluate(): Promise<void> | undefined;

  /** Every binding that the name may stand for. */
  abstract resolve(name: string, seen?: ResolveSet): readonly Binding[];

  /** Tells the listener the value of one of this module's own bindings, now and whenever it changes. */
  abstract listen(key: number | string, listener: Listener): void;

  abstract watchAll(listener: NamedListener): void;

  get namespace(): Namespace {
    if (this.ownNamespace) return this.ownNamespace;
    const { namespace, values } = createNamespace();
    this.ownNamespace = namespace;
    this.watchAll((name, value) => (values[name] = value));
    return namespace;
  }

  /** The namespace with `__esModule` added, as `require` gives it. */
  get facade(): Namespace {
    if (this.ownFacade) return this.ownFacade;
    const { namespace, values } = createNamespace();
    this.ownFacade = namespace;
    values.__esModule = true;
    this.watchAll((name, value) => (values[name] = value));
    return namespace;
  }
}

/** Tells the listener an export's value, now and whenever it changes. False if it has no binding, or two. */
export function watch(bindings: readonly Binding[], listener: Listener): boolean {
  // CommonJS can only say that it may have a name, so all of its bindings are watched, unless there is a sure one.
  const sure = bindings.find(({ key }) => typeof key !== 'string');
  if (!sure) {
    for (const binding of bindings) watchOne(binding, listener);
    return bindings.length > 0;
  }
  if (bindings.some(({ owner, key }) => typeof key !== 'string' && (owner !== sure.owner || key !== sure.key)))
    return false;
  watchOne(sure, listener);
  return true;
}

function watchOne({ owner, key, unwraps }: Binding, listener: Listener): void {
  if (key === undefined) listener(owner.namespace);
  else owner.listen(key, unwraps ? (value) => listener(compiledDefault(value)) : listener);
}

/** A compiler's CommonJS has the default export one level down. */
export function compiledDefault(exports: unknown): unknown {
  const compiled = exports as { __esModule?: boolean; default?: unknown } | undefined;
  return compiled?.__esModule && 'default' in compiled ? compiled.default : exports;
}
