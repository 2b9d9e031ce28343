import { createRequire } from 'node:module';
import type * as Tsconfig from 'get-tsconfig';
import type { Node } from 'oxc-parser';
import type * as Sucrase from 'sucrase';
import { boundNames, Edits, parse, syntaxError } from './syntax.ts';

const require = createRequire(import.meta.url);

const tsconfigs = new Map<string, string>();
/** Sucrase would run private initialisers and static blocks before the other fields, and cannot lower `?? (yield)`. */
const HARD_TO_LOWER = /(?<!\.)#\w+[^;(\n]*=|\bstatic\s*\{|\(yield\b/;

/** TypeScript's `useDefineForClassFields`. Without it a field is assigned after the constructor's parameters, or not at all. */
function definesFields(file: string): boolean {
  const { getTsconfig } = require('get-tsconfig') as typeof Tsconfig;
  try {
    const { useDefineForClassFields, target } = getTsconfig(file, undefined, tsconfigs)?.config.compilerOptions ?? {};
    return useDefineForClassFields ?? !/^es([356]|201\d|202[01])$/i.test(target ?? '');
  } catch {
    // It may extend a file that only a build makes.
    return true;
  }
}

function declarationOf(statement: Node): Node | null {
  return statement.type === 'ExportNamedDeclaration' ? statement.declaration : statement;
}

function holdsValues(node: Node | null | undefined): boolean {
  if (!node || Reflect.get(node, 'declare') === true) return false;
  if (node.type === 'ExportNamedDeclaration') return holdsValues(node.declaration);
  if (node.type === 'TSModuleDeclaration') return node.body?.body.some(holdsValues) ?? false;
  return node.type !== 'TSInterfaceDeclaration' && node.type !== 'TSTypeAliasDeclaration';
}

/** Sucrase drops a namespace whole, so one that holds values is first turned into the function that tsc makes of it. */
function lowerNamespaces(statements: readonly Node[], edits: Edits, owner?: string): void {
  const declared = new Set<string>();
  for (const statement of statements) {
    const node = declarationOf(statement);
    if (!node || !holdsValues(node)) continue;
    const names = boundNames(node);
    const [name] = names;
    if (node.type === 'TSModuleDeclaration' && node.body && name) {
      const merges = declared.has(name);
      if (merges && !owner) edits.replace(statement.start, node.start, '');
      edits.replace(node.start, node.body.start, `${merges ? '' : `var ${name}`}; ((${name}) =>`);
      lowerNamespaces(node.body.body, edits, name);
      edits.insert(node.end, `)(${name} ?? (${name} = {}));`);
    }
    if (owner && node !== statement && node.type !== 'TSDeclareFunction') {
      edits.replace(statement.start, node.start, '');
      edits.insert(node.end, names.map((member) => `;${owner}.${member} = ${member};`).join(''));
    }
    for (const member of names) declared.add(member);
  }
}

/** JavaScript with every line where it was. */
export function stripTypes(file: string, source: string): string {
  const edits = new Edits(source);
  if (/\bnamespace\s+[\w.]+\s*\{/.test(source)) {
    const { body } = parse(file, source, { lang: 'ts' }).program;
    const dotted = body
      .map(declarationOf)
      .find((it) => it?.type === 'TSModuleDeclaration' && it.id.type === 'TSQualifiedName' && holdsValues(it));
    if (dotted)
      throw syntaxError(
        file,
        source.slice(0, dotted.start).split('\n').length,
        'Write `namespace A.B` as two nested namespaces',
      );
    lowerNamespaces(body, edits);
  }
  // With its other transforms on, sucrase turns class fields into assignments.
  const disableESTransforms = !/\bclass\b/.test(source) || HARD_TO_LOWER.test(source) || definesFields(file);
  const { transform } = require('sucrase') as typeof Sucrase;
  try {
    return transform(edits.toString(), { transforms: ['typescript'], disableESTransforms }).code;
  } catch (error) {
    const { message, loc } = error as Error & { loc?: { line: number } };
    throw syntaxError(file, loc?.line ?? 1, message.replace(/ \(\d+:\d+\)$/, ''));
  }
}
