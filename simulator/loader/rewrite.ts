import type { ExportDefaultDeclaration, ModuleExportName, Node, Span } from 'oxc-parser';
import { boundNames, Edits, parse, walk } from './syntax.ts';

/** Something taken from the module at `requests[request]`: one export, or with no name its namespace. */
export interface Imported {
  readonly request: number;
  readonly name: string | undefined;
}

/** What an ES module imports and exports. Variables are known by their slot, an index into `imports` or `locals`. */
export interface Shape {
  readonly requests: string[];
  readonly imports: (Imported & { readonly local: string })[];
  /** The module's own variables that it exports. */
  readonly locals: string[];
  readonly exports: Map<string, number | Imported>;
  readonly stars: number[];
  /** The slots of functions, which have their value before the module runs. */
  readonly hoisted: number[];
  awaits: boolean;
}

const DEFAULT = '$pcD';

const nameOf = (node: ModuleExportName): string => (node.type === 'Identifier' ? node.name : node.value);

function indexIn(list: string[], item: string): number {
  const index = list.indexOf(item);
  return index < 0 ? list.push(item) - 1 : index;
}

function rewriteImportCall({ start }: Span, edits: Edits): void {
  edits.replace(start, start + 'import'.length, '$pcImp');
}

/** Returns the variable that holds the default export. */
function rewriteDefault(statement: ExportDefaultDeclaration, source: string, edits: Edits): string {
  const { declaration } = statement;
  const [name] = declaration.type.endsWith('Declaration') ? boundNames(declaration) : [];
  const hoists = declaration.type === 'FunctionDeclaration';
  edits.replace(statement.start, declaration.start, name || hoists ? ';' : `;const ${DEFAULT} =`);
  if (hoists && !name) edits.insert(source.indexOf('(', declaration.start), ` ${DEFAULT}`);
  return name ?? DEFAULT;
}

function readShape(body: readonly Node[], source: string, edits: Edits): Shape {
  const shape: Shape = {
    requests: [],
    imports: [],
    locals: [],
    exports: new Map(),
    stars: [],
    hoisted: [],
    awaits: false,
  };
  const exportedLocals: [exported: string, local: string][] = [];
  for (const node of body) {
    if (node.type === 'ExportDefaultDeclaration') {
      exportedLocals.push(['default', rewriteDefault(node, source, edits)]);
      continue;
    }
    if (node.type === 'ExportNamedDeclaration' && node.declaration) {
      for (const name of boundNames(node.declaration)) exportedLocals.push([name, name]);
      edits.replace(node.start, node.declaration.start, ';');
      continue;
    }
    if (
      node.type !== 'ImportDeclaration' &&
      node.type !== 'ExportAllDeclaration' &&
      node.type !== 'ExportNamedDeclaration'
    )
      continue;
    edits.replace(node.start, node.end, ';');
    const request = node.source ? indexIn(shape.requests, node.source.value) : -1;
    if (node.type === 'ImportDeclaration') {
      for (const specifier of node.specifiers) {
        const named = specifier.type === 'ImportSpecifier' ? nameOf(specifier.imported) : undefined;
        const name = specifier.type === 'ImportDefaultSpecifier' ? 'default' : named;
        shape.imports.push({ request, name, local: specifier.local.name });
      }
    } else if (node.type === 'ExportNamedDeclaration') {
      for (const { exported, local } of node.specifiers) {
        if (node.source) shape.exports.set(nameOf(exported), { request, name: nameOf(local) });
        else exportedLocals.push([nameOf(exported), nameOf(local)]);
      }
    } else if (node.exported) shape.exports.set(nameOf(node.exported), { request, name: undefined });
    else shape.stars.push(request);
  }
  const imported = new Map(shape.imports.map((entry) => [entry.local, entry]));
  for (const [name, local] of exportedLocals)
    shape.exports.set(name, imported.get(local) ?? indexIn(shape.locals, local));
  return shape;
}

/**
 * Turns an ES module into the body of a generator, which pauses once it is ready to be linked. Imports become plain
 * variables. They stay live because the exporter announces each declaration of, and assignment to, an exported name.
 * Announcing a variable that only shadows one is harmless, so no scopes need be tracked.
 */
export function rewriteModule(file: string, source: string): { shape: Shape; header: string; body: string } {
  const { program } = parse(file, source, { sourceType: 'module' });
  const edits = new Edits(source);
  const shape = readShape(program.body, source, edits);
  const slots = new Map(shape.locals.map((name, slot) => [name, slot]));
  const slotsOf = (names: string[]): number[] => names.flatMap((name) => slots.get(name) ?? []);

  for (const statement of program.body) {
    const isDefault = statement.type === 'ExportDefaultDeclaration';
    const declaration = isDefault || statement.type === 'ExportNamedDeclaration' ? statement.declaration : statement;
    if (!declaration) continue;
    const names = declaration.type.endsWith('Declaration') ? boundNames(declaration) : [];
    const declared = slotsOf(isDefault && names.length === 0 ? [DEFAULT] : names);
    if (declaration.type === 'FunctionDeclaration') shape.hoisted.push(...declared);
    walk(declaration, visit);
    if (declared.length > 0)
      edits.insert(statement.end, `;${declared.map((slot) => `$pc.changed(0,${slot});`).join('')}`);
  }

  function visit(node: Node, inFunction: boolean): void {
    if (node.type === 'ImportExpression') rewriteImportCall(node, edits);
    if (node.type === 'MetaProperty' && node.meta.name === 'import') edits.replace(node.start, node.end, '$pc.meta');
    const awaits = node.type === 'AwaitExpression' || (node.type === 'ForOfStatement' && node.await);
    if (!inFunction && (awaits || (node.type === 'VariableDeclaration' && node.kind === 'await using')))
      shape.awaits = true;
    const target = node.type === 'AssignmentExpression' ? node.left : node.type === 'UpdateExpression' && node.argument;
    for (const slot of target ? slotsOf(boundNames(target)) : []) {
      edits.insert(node.start, ' $pc.changed(');
      edits.insert(node.end, `,${slot})`);
    }
  }

  const header = [
    `'use strict';`,
    ...shape.imports.map(({ local }) => `let ${local};`),
    `const $pcImp = $pc.importer; $pc.declare(($pcSlot) => { switch ($pcSlot) {`,
    ...shape.locals.map((name, slot) => `case ${slot}: return ${name};`),
    `} }, ($pcSlot, $pcValue) => { switch ($pcSlot) {`,
    ...shape.imports.map(({ local }, slot) => `case ${slot}: ${local} = $pcValue; break;`),
    `} }); yield;`,
  ].join(' ');
  return { shape, header, body: edits.toString() };
}

/** CommonJS runs as it is, but for its `import()` calls. */
export function rewriteScript(file: string, source: string): string {
  if (!/\bimport\s*\(/.test(source)) return source;
  const edits = new Edits(source);
  for (const call of parse(file, source, { sourceType: 'commonjs' }).module.dynamicImports)
    rewriteImportCall(call, edits);
  return edits.toString();
}
