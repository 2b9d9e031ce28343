interface WasmApi {
  readonly Module: {
    new (bytes: Uint8Array, options: object): object;
    imports(module: object): { module: string }[];
    exports(module: object): { name: string; kind: string }[];
  };
}

const OPTIONS = { builtins: ['js-string'] };

/** The text of an ES module that does what importing this WebAssembly does in Node. */
export function wasmAsModule(base64: string): string {
  const { Module } = Reflect.get(globalThis, 'WebAssembly') as WasmApi;
  const module = new Module(Buffer.from(base64, 'base64'), OPTIONS);
  const quoted = JSON.stringify;
  const requests = [...new Set(Module.imports(module).map((entry) => entry.module))];
  return [
    ...requests.map((request, at) => `import * as from${at} from ${quoted(request)};`),
    `const module = new WebAssembly.Module(Buffer.from('${base64}', 'base64'), ${quoted(OPTIONS)});`,
    `const { exports } = new WebAssembly.Instance(module, { ${requests.map((request, at) => `${quoted(request)}: from${at}`).join()} });`,
    ...Module.exports(module).map(
      ({ name, kind }, at) =>
        `const to${at} = exports[${quoted(name)}]${kind === 'global' ? '.value' : ''}; export { to${at} as ${quoted(name)} };`,
    ),
  ].join('\n');
}
