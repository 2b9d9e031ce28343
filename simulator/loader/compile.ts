import { pathToFileURL } from 'node:url';
import vm from 'node:vm';
import { isTypeScript, type Resolved } from './resolver.ts';
import { rewriteModule, rewriteScript } from './rewrite.ts';
import type { Shape } from './shape.ts';
import { stripTypes } from './typescript.ts';
import { wasmAsModule } from './wasm.ts';

export type ModuleBody = (module: object) => Iterator<void> | AsyncIterator<void>;

type Binder = (require?: unknown, filename?: string, dirname?: string, module?: unknown) => ModuleBody;

export interface CompiledModule {
  readonly format: 'module';
  readonly shape: Shape;
  /** TypeScript outside a `"type": "module"` package expects `require` and `__dirname`, whatever its syntax. */
  readonly wantsRequire: boolean;
  /** Guarded code checks each import that it reads, which only a module in a cycle needs. */
  binder(isGuarded: boolean): Binder;
}

export interface CompiledScript {
  readonly format: 'script';
  readonly run: (...scope: unknown[]) => unknown;
}

export type Compiled = (CompiledModule | CompiledScript) & {
  readonly source: string;
  /** The path or URL by which stack traces know it. */
  readonly filename: string;
};

const SCRIPT_SCOPE = ['exports', 'require', 'module', '__filename', '__dirname', '$pcImp'];
/** How CommonJS hides an `import()` from its compiler. Node would load that module only once. */
const HIDDEN_IMPORTS: readonly [RegExp, string][] = [
  [
    /(?:new\s+)?(?<![\w.$])Function\(\s*(['"`])(\w+)\1\s*,\s*(['"`])return import\(\2\);?\3\s*,?\s*\)/g,
    '(($2) => import($2))',
  ],
  [/(?:new\s+)?(?<![\w.$])Function\(\s*(['"`])return (import\((['"])[\w@/.:-]+\3\));?\1\s*\)/g, '(() => $2)'],
  [/(?<![\w.$])eval\(\s*(['"`])(import\((['"])[\w@/.:-]+\3\));?\1\s*\)/g, '$2'],
];

const cache = new Map<string, Compiled>();

function compileFunction(text: string, scope: string[], filename: string, lineOffset = 0): unknown {
  // Node's loader takes the `import()` that hides in `eval` or `new Function`.
  const options = { filename, lineOffset, importModuleDynamically: vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER };
  try {
    return vm.compileFunction(text, scope, options);
  } catch (error) {
    const { message, stack } = error as Error;
    throw new SyntaxError(`${message} (${stack?.split('\n')[0]})`);
  }
}

function compileModule(file: string, code: string, wantsRequire: boolean): CompiledModule {
  function binderOf({ shape, header, body }: ReturnType<typeof rewriteModule>): Binder {
    const wrapped = `return ${shape.awaits ? 'async ' : ''}function* ($pc) { ${header}\n${body}\n}`;
    const scope = wantsRequire ? ['require', '__filename', '__dirname', 'module'] : [];
    const bind = compileFunction(wrapped, scope, pathToFileURL(file).href, -1) as Binder;
    // One generator function serves every boot, where it can: each new one costs V8 a prototype and a map.
    const once = wantsRequire ? undefined : bind();
    return once ? () => once : bind;
  }
  const rewritten = rewriteModule(file, code, false);
  const plain = binderOf(rewritten);
  let guarded: Binder | undefined;
  const binder = (isGuarded: boolean): Binder =>
    isGuarded ? (guarded ??= binderOf(rewriteModule(file, code, true))) : plain;
  return { format: 'module', shape: rewritten.shape, wantsRequire, binder };
}

function compileScript(file: string, code: string): CompiledScript {
  return {
    format: 'script',
    run: compileFunction(rewriteScript(file, code), SCRIPT_SCOPE, file) as CompiledScript['run'],
  };
}

function compileJson(file: string, text: string): CompiledScript {
  function run(_exports: unknown, _require: unknown, module: unknown): void {
    try {
      (module as { exports: unknown }).exports = JSON.parse(text);
    } catch (error) {
      throw new SyntaxError(`${file}: ${(error as Error).message}`);
    }
  }
  return { format: 'script', run };
}

function withPlainImports(code: string): string {
  if (!code.includes('import(')) return code;
  let plain = code;
  for (const [hidden, shown] of HIDDEN_IMPORTS) {
    plain = plain.replace(hidden, (found) => found.replace(hidden, shown) + found.replaceAll(/[^\n]/g, ''));
  }
  return plain;
}

function compileCode({ file, declaredEsm }: Resolved, code: string): CompiledModule | CompiledScript {
  if (file.endsWith('.json')) return compileJson(file, code);
  if (file.endsWith('.wasm')) return compileModule(file, wasmAsModule(code), false);
  if (declaredEsm) return compileModule(file, code, false);
  try {
    return compileScript(file, code);
  } catch (error) {
    // As in Node, what is not valid CommonJS is tried as an ES module.
    if (file.endsWith('.cjs')) throw error;
    return compileModule(file, code, isTypeScript(file));
  }
}

/** Compiles a file once for as long as its text stays the same. */
export function compile(resolved: Resolved, source: string): Compiled {
  const key = `${resolved.declaredEsm} ${resolved.file}`;
  const known = cache.get(key);
  if (known?.source === source) return known;
  const { file } = resolved;
  const text = source.replace(/^\uFEFF/, '').replace(/^#!/, '//');
  const isData = /\.(json|wasm)$/.test(file);
  const code = isData ? text : withPlainImports(isTypeScript(file) ? stripTypes(file, text) : text);
  const runnable = compileCode(resolved, code);
  const compiled = { ...runnable, source, filename: runnable.format === 'module' ? pathToFileURL(file).href : file };
  cache.set(key, compiled);
  return compiled;
}
