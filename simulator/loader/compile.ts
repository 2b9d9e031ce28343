import { pathToFileURL } from 'node:url';
import vm from 'node:vm';
import { isIntrusive, singletonsOf } from './global-use.ts';
import { isTypeScript, type Resolved } from './resolver.ts';
import { rewriteModule, rewriteScript, type Shape } from './rewrite.ts';
import { stripTypes } from './typescript.ts';

export type ModuleBody = (module: object) => Iterator<void> | AsyncIterator<void>;

export interface CompiledModule {
  readonly format: 'module';
  readonly shape: Shape;
  /** TypeScript outside a `"type": "module"` package expects `require` and `__dirname`, whatever its syntax. */
  readonly wantsRequire: boolean;
  readonly bind: (require?: unknown, filename?: string, dirname?: string, module?: unknown) => ModuleBody;
}

export interface CompiledScript {
  readonly format: 'script';
  readonly run: (...scope: unknown[]) => unknown;
}

export type Compiled = (CompiledModule | CompiledScript) & {
  readonly source: string;
  readonly intrusive: boolean;
  readonly singletons: readonly string[];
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
  const { shape, header, body } = rewriteModule(file, code);
  const wrapped = `return ${shape.awaits ? 'async ' : ''}function* ($pc) { ${header}\n${body}\n}`;
  const scope = wantsRequire ? ['require', '__filename', '__dirname', 'module'] : [];
  const bind = compileFunction(wrapped, scope, pathToFileURL(file).href, -1) as CompiledModule['bind'];
  // One generator function serves every boot, where it can: each new one costs V8 a prototype and a map.
  const once = wantsRequire ? undefined : bind();
  return { format: 'module', shape, wantsRequire, bind: once ? () => once : bind };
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
  const isData = file.endsWith('.json');
  const code = isData ? text : withPlainImports(isTypeScript(file) ? stripTypes(file, text) : text);
  const compiled = {
    ...compileCode(resolved, code),
    source,
    intrusive: !isData && (file.includes('node_modules') || isIntrusive(code)),
    singletons: isData || file.includes('node_modules') ? [] : singletonsOf(code),
  };
  cache.set(key, compiled);
  return compiled;
}
