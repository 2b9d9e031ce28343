/** What an exported `let`, `const` or class holds until its declaration has run. */
export const UNINITIALIZED: unique symbol = Symbol('uninitialized');

export function initialized(value: unknown, name: PropertyKey): unknown {
  if (value === UNINITIALIZED) throw new ReferenceError(`Cannot access '${String(name)}' before initialization`);
  return value;
}

export type Namespace = Record<PropertyKey, unknown>;

const AS_A_MODULE: ProxyHandler<Namespace> = {
  get: (values, name) => initialized(values[name], name),
  getOwnPropertyDescriptor(values, name) {
    initialized(values[name], name);
    return Reflect.getOwnPropertyDescriptor(values, name);
  },
  ownKeys: (values) => [...Object.keys(values).sort(), Symbol.toStringTag],
  set: () => false,
  defineProperty: () => false,
  deleteProperty: (values, name) => !(name in values),
  setPrototypeOf: (_, prototype) => prototype === null,
};

/** What `import * as` gives, and the object through which the loader alone may change it. */
export function createNamespace(): { readonly namespace: Namespace; readonly values: Namespace } {
  const values = Object.create(null, { [Symbol.toStringTag]: { value: 'Module' } }) as Namespace;
  return { namespace: new Proxy(values, AS_A_MODULE), values };
}
