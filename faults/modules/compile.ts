import { pathToFileURL } from 'node:url';
import vm from 'node:vm';
import type { Resolved } from './resolver.ts';
import { rewriteModule, rewriteScript, type Shape } from './rewrite.ts';
import { stripTypes } from './typescript.ts';

export type ModuleBody = (module: object) => Iterator<void> | AsyncIterator<void>;

export interface CompiledModule {
  readonly format: 'module';
  readonly shape: Shape;
  /** TypeScript outside a `"type": "module"` package expects `require` and `__dirname`, whatever its syntax. */
  readonly wantsRequire: boolean;
  readonly bind: (require?: unknown, filename?: string, dirname?: string) => ModuleBody;
}

export interface CompiledScript {
  readonly format: 'script';
  readonly run: (...scope: unknown[]) => unknown;
}

export type Compiled = (CompiledModule | CompiledScript) & {
  readonly source: string;
  /** Whether it may change `globalThis`, `process` or `node:fs`. Undoing that costs more than a small boot. */
  readonly intrusive: boolean;
};

const SCRIPT_SCOPE = ['exports', 'require', 'module', '__filename', '__dirname', '$pcImp'];
const INTRUSION =
  /\bglobal(This)?\b|\b(Object\.(assign|defineProp)|Reflect\.|mock\.)|\b(process|\w*fs\w*|promises)(\.\w+)*\s*(\[|(?<=\.\w+\s*)(\?\?|\|\|)?=[^=>])/i;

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
  const scope = wantsRequire ? ['require', '__filename', '__dirname'] : [];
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

function compileCode({ file, declaredEsm }: Resolved, text: string): CompiledModule | CompiledScript {
  if (file.endsWith('.json')) return compileJson(file, text);
  const typed = /\.[cm]?ts$/.test(file);
  const code = typed ? stripTypes(file, text) : text;
  if (declaredEsm) return compileModule(file, code, false);
  try {
    return compileScript(file, code);
  } catch (error) {
    // As in Node, what is not valid CommonJS is tried as an ES module.
    if (file.endsWith('.cjs')) throw error;
    return compileModule(file, code, typed);
  }
}

/** Compiles a file once for as long as its text stays the same. */
export function compile(resolved: Resolved, source: string): Compiled {
  const key = `${resolved.declaredEsm} ${resolved.file}`;
  const known = cache.get(key);
  if (known?.source === source) return known;
  const code = compileCode(resolved, source.replace(/^\uFEFF/, '').replace(/^#!/, '//'));
  const intrusive =
    !resolved.file.endsWith('.json') && (resolved.file.includes('node_modules') || INTRUSION.test(source));
  const compiled = { ...code, source, intrusive };
  cache.set(key, compiled);
  return compiled;
}
