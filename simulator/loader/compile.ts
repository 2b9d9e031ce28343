import { pathToFileURL } from 'node:url';
import vm from 'node:vm';
import { MOVED_LINES, noteMovedLines, writtenPosition } from './moved-lines.ts';
import { isTypeScript, type Resolved } from './resolver.ts';
import { rewriteModule, rewriteScript } from './rewrite.ts';
import type { Shape } from './shape.ts';
import { syntaxError } from './syntax.ts';
import { transform } from './transform.ts';
import { wasmAsModule } from './wasm.ts';

export type ModuleBody = (module: object) => Iterator<void> | AsyncIterator<void>;

type Binder = (require?: unknown, filename?: string, dirname?: string, module?: unknown) => ModuleBody;

export interface CompiledModule {
  readonly format: 'module';
  readonly shape: Shape;
  /** TypeScript or JSX outside a `"type": "module"` package expects `require` and `__dirname`, whatever its syntax. */
  readonly wantsRequire: boolean;
  /** The names that decorator metadata refers to. An imported one may be only a type. */
  readonly inMetadata: readonly string[];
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

/** JavaScript, and how it is to be compiled. */
interface Code {
  readonly text: string;
  readonly lineOffset: number;
  readonly scope?: object | undefined;
}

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

const IN_METADATA = /(?<=typeof )[\w$]+(?= === "undefined" \? Object)/g;
const BEYOND_JAVASCRIPT = /<\/|\/>|(?:^|[\s({;])@[\w$(]/;

const cache = new Map<string, Compiled>();

function compileFunction({ text, lineOffset, scope }: Code, parameters: string[], filename: string): unknown {
  // Node's loader takes the `import()` that hides in `eval` or `new Function`.
  const options = { filename, lineOffset, importModuleDynamically: vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER };
  try {
    return vm.compileFunction(text, parameters, { ...options, contextExtensions: scope && [scope] });
  } catch (error) {
    const { message, stack } = error as Error;
    const line = Number(/:(\d+)$/m.exec(stack ?? '')?.[1] ?? 1);
    throw syntaxError(filename, writtenPosition(filename, { line, column: Infinity }).line, message);
  }
}

function compileModule(file: string, code: Code, wantsRequire: boolean): CompiledModule {
  function binderOf({ shape, header, body }: ReturnType<typeof rewriteModule>): Binder {
    const wrapped = `return ${shape.awaits ? 'async ' : ''}function* ($pc) { ${header}\n${body}\n}`;
    const parameters = wantsRequire ? ['require', '__filename', '__dirname', 'module'] : [];
    const bind = compileFunction(
      { ...code, text: wrapped, lineOffset: code.lineOffset - 1 },
      parameters,
      pathToFileURL(file).href,
    ) as Binder;
    // One generator function serves every boot, where it can: each new one costs V8 a prototype and a map.
    const once = wantsRequire ? undefined : bind();
    return once ? () => once : bind;
  }
  const rewritten = rewriteModule(file, code.text, false);
  const plain = binderOf(rewritten);
  let guarded: Binder | undefined;
  const binder = (isGuarded: boolean): Binder =>
    isGuarded ? (guarded ??= binderOf(rewriteModule(file, code.text, true))) : plain;
  const inMetadata = (code.scope && code.text.match(IN_METADATA)) ?? [];
  return { format: 'module', shape: rewritten.shape, wantsRequire, inMetadata, binder };
}

function compileScript(file: string, code: Code): CompiledScript {
  return {
    format: 'script',
    run: compileFunction(
      { ...code, text: rewriteScript(file, code.text) },
      SCRIPT_SCOPE,
      file,
    ) as CompiledScript['run'],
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

function compileCode({ file, declaredEsm }: Resolved, code: Code): CompiledModule | CompiledScript {
  if (declaredEsm) return compileModule(file, code, false);
  try {
    return compileScript(file, code);
  } catch (error) {
    // As in Node, what is not valid CommonJS is tried as an ES module.
    if (file.endsWith('.cjs')) throw error;
    return compileModule(file, code, code.lineOffset > 0);
  }
}

function compileTransformed(resolved: Resolved, source: string): CompiledModule | CompiledScript {
  const { code, maps, scope } = transform(resolved.file, source);
  noteMovedLines(resolved.file, maps);
  return compileCode(resolved, { text: withPlainImports(code), lineOffset: MOVED_LINES, scope });
}

function compileText(resolved: Resolved, text: string): CompiledModule | CompiledScript {
  const { file } = resolved;
  if (file.endsWith('.json')) return compileJson(file, text);
  if (file.endsWith('.wasm')) return compileModule(file, { text: wasmAsModule(text), lineOffset: 0 }, false);
  if (isTypeScript(file) || file.endsWith('.jsx')) return compileTransformed(resolved, text);
  try {
    return compileCode(resolved, { text: withPlainImports(text), lineOffset: 0 });
  } catch (error) {
    // A project that is built by Babel has JSX and decorators in its .js files. A package comes built.
    if (resolved.origin === 'mounted' || file.includes('node_modules') || !BEYOND_JAVASCRIPT.test(text)) throw error;
    return compileTransformed(resolved, text);
  }
}

/** Compiles a file once for as long as its text stays the same. */
export function compile(resolved: Resolved, source: string): Compiled {
  const key = `${resolved.declaredEsm} ${resolved.file}`;
  const known = cache.get(key);
  if (known?.source === source) return known;
  const { file } = resolved;
  const text = source.replace(/^\uFEFF/, '').replace(/^#!/, '//');
  const runnable = compileText(resolved, text);
  const compiled = { ...runnable, source, filename: runnable.format === 'module' ? pathToFileURL(file).href : file };
  cache.set(key, compiled);
  return compiled;
}
