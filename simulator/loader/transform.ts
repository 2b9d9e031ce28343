/**
 * Turns TypeScript, JSX and decorators into JavaScript that Node runs, as the project's tsconfig.json asks. oxc does all
 * of it but the standard kind of decorator, for which esbuild takes a second pass. Both move lines, so their maps come too.
 */
import { createRequire, type SourceMapPayload } from 'node:module';
import type * as Esbuild from 'esbuild';
import type * as Oxc from 'oxc-transform';
import { parse, syntaxError, walk } from './syntax.ts';
import { compilerOptionsFor, type CompilerOptions } from './tsconfig.ts';

const require = createRequire(import.meta.url);

export interface Transformed {
  readonly code: string;
  /** From the code back to the source, the last pass first. */
  readonly maps: readonly SourceMapPayload[];
  /** The variables that the code expects around it, if any. */
  readonly scope: object | undefined;
}

type Language = 'ts' | 'tsx' | 'jsx';

const MAY_DECORATE = /(?:^|[\s(,{;])@[\w$(]|\baccessor\s+[\w$#[]/;
const MAY_USE = /\busing\s+[\w$]+\s*[=:]/;
const MAY_NEED_SETTINGS = /\bclass\b/;
/** oxc adds this where it drops the last import, and would so make an ES module of CommonJS. */
const EMPTY_EXPORT = /^export \{\};$/m;

export function transform(file: string, source: string): Transformed {
  const lang = /\.[cm]?ts$/.test(file) ? 'ts' : file.endsWith('.tsx') ? 'tsx' : 'jsx';
  const settings = lang !== 'ts' || MAY_NEED_SETTINGS.test(source) ? compilerOptionsFor(file) : {};
  const decorators = decoratorsIn(file, source, lang, settings);
  const assignsFields = lang !== 'jsx' && decorators !== 'standard' && !definesFields(settings);
  const { transformSync } = require('oxc-transform') as typeof Oxc;
  const { code, map, errors, helpersUsed } = transformSync(file, source, {
    lang,
    sourceType: 'unambiguous',
    sourcemap: true,
    helpers: { mode: 'External' as Oxc.HelperMode },
    jsx: jsxOptions(source, settings),
    decorator: {
      legacy: decorators === 'legacy',
      emitDecoratorMetadata: settings.emitDecoratorMetadata ?? !settings.experimentalDecorators,
    },
    assumptions: { setPublicClassFields: assignsFields },
    typescript: { removeClassFieldsWithoutInitializer: assignsFields },
    ...(MAY_USE.test(source) && { target: `node${process.versions.node}` }),
  });
  const error = errors.find(({ severity }) => (severity as string) === 'Error');
  if (error) {
    const before = Buffer.from(source).subarray(0, error.labels.at(-1)?.start ?? 0);
    throw syntaxError(file, String(before).split('\n').length, error.message);
  }
  const first = { code: code.replace(EMPTY_EXPORT, ''), maps: [map as SourceMapPayload], scope: scopeOf(helpersUsed) };
  return decorators === 'standard' ? withoutStandardDecorators(file, first) : first;
}

/** TypeScript's `useDefineForClassFields`. Without it a field is assigned after the constructor's parameters, or not at all. */
function definesFields({ useDefineForClassFields, target }: CompilerOptions): boolean {
  return useDefineForClassFields ?? !/^es([356]|201\d|202[01])$/i.test(target ?? '');
}

function decoratorsIn(
  file: string,
  source: string,
  lang: Language,
  { experimentalDecorators }: CompilerOptions,
): 'none' | 'legacy' | 'standard' {
  if (!MAY_DECORATE.test(source)) return 'none';
  if (experimentalDecorators) return 'legacy';
  const { program } = parse(file, source, { lang, sourceType: 'unambiguous' });
  const decorated: string[] = [];
  walk(program, program, (node, parent) => {
    if (node.type === 'Decorator') decorated.push(parent.type);
    else if (node.type === 'AccessorProperty') decorated.push(node.type);
  });
  if (decorated.length === 0) return 'none';
  // Only the legacy kind can stand on a parameter.
  return decorated.every((type) => /^Class|Definition$|^AccessorProperty$/.test(type)) ? 'standard' : 'legacy';
}

function jsxOptions(source: string, settings: CompilerOptions): Oxc.JsxOptions {
  const { jsx, jsxFactory, jsxFragmentFactory, jsxImportSource } = settings;
  const isClassic = /\*\s*@jsx\s/.test(source) || (!jsx?.startsWith('react-jsx') && (jsx === 'react' || jsxFactory));
  if (isClassic) return { runtime: 'classic', pragma: jsxFactory, pragmaFrag: jsxFragmentFactory };
  return { runtime: 'automatic', importSource: jsxImportSource };
}

function scopeOf(helpersUsed: Readonly<Record<string, string>>): object | undefined {
  const helpers = Object.entries(helpersUsed).map(([name, specifier]) => [name, require(specifier) as unknown]);
  return helpers.length > 0 ? { babelHelpers: Object.fromEntries(helpers) as object } : undefined;
}

function withoutStandardDecorators(file: string, { code, maps, scope }: Transformed): Transformed {
  const { transformSync } = require('esbuild') as typeof Esbuild;
  const lowered = transformSync(code, { sourcefile: file, sourcemap: 'external', supported: { decorators: false } });
  return { code: lowered.code, maps: [JSON.parse(lowered.map) as SourceMapPayload, ...maps], scope };
}
