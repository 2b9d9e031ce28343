import type { ExportDefaultDeclaration, ModuleExportName, Node } from 'oxc-parser';
import { boundNames, type Edits } from './syntax.ts';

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
  /** The slots of functions and of `var`s, which have their value before the module runs. */
  readonly hoisted: number[];
  awaits: boolean;
}

export const DEFAULT = '$pcD';

const nameOf = (node: ModuleExportName): string => (node.type === 'Identifier' ? node.name : node.value);

function indexIn(list: string[], item: string): number {
  const index = list.indexOf(item);
  return index < 0 ? list.push(item) - 1 : index;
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

/** Takes the `import` and `export` statements out of the source, and gives what they said. */
export function readShape(body: readonly Node[], source: string, edits: Edits): Shape {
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
