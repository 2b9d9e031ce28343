/**
 * Turns an ES module into the body of a generator, which pauses once it is ready to be linked. Imports become plain
 * variables. They stay live because the exporter announces each declaration of, and assignment to, an exported name.
 * Announcing a variable that only shadows one is harmless, so no scopes need be tracked.
 */
import type { Node, Program, Span } from 'oxc-parser';
import { Identifiers, isEachLoop } from './identifiers.ts';
import { DEFAULT, readShape, type Shape } from './shape.ts';
import { boundNames, Edits, type Identifier, parse, syntaxError, walk } from './syntax.ts';

/** These end in a semicolon, which may have been left out. */
const TERMINATED = /^(Expression|Return|Throw)Statement$|^(VariableDeclaration|PropertyDefinition)$/;

function rewriteImportCall({ start }: Span, edits: Edits): void {
  edits.replace(start, start + 'import'.length, '$pcImp');
}

/** The part of a top-level statement that runs. */
function codeOf(statement: Node): Node | null {
  if (statement.type === 'ImportDeclaration' || statement.type === 'ExportAllDeclaration') return null;
  const isExport = statement.type === 'ExportDefaultDeclaration' || statement.type === 'ExportNamedDeclaration';
  return isExport ? statement.declaration : statement;
}

function isAnonymous(node: Node): boolean {
  if (node.type === 'ParenthesizedExpression') return isAnonymous(node.expression);
  return /Function|Class/.test(node.type) && !('id' in node && node.id);
}

function isAwait(node: Node): boolean {
  if (node.type === 'VariableDeclaration') return node.kind === 'await using';
  return node.type === 'AwaitExpression' || (node.type === 'ForOfStatement' && node.await);
}

class ModuleRewriter {
  readonly shape: Shape;
  readonly edits: Edits;
  /** Statements to run before the module is linked. */
  readonly preamble: string[] = [];
  readonly #program: Program;
  readonly #identifiers: Identifiers;
  readonly #slots: ReadonlyMap<string, number>;
  readonly #imported: ReadonlySet<string>;
  readonly #isGuarded: boolean;
  /** Where an expression now ends otherwise than it did, so that the next line could be taken to continue it. */
  readonly #changedEnds = new Set<number>();

  constructor(program: Program, source: string, isGuarded: boolean) {
    this.edits = new Edits(source);
    this.shape = readShape(program.body, source, this.edits);
    this.#program = program;
    this.#identifiers = new Identifiers(
      program.body.flatMap((statement) => codeOf(statement) ?? []),
      program,
    );
    this.#slots = new Map(this.shape.locals.map((name, slot) => [name, slot]));
    this.#imported = new Set(this.shape.imports.map(({ local }) => local));
    this.#isGuarded = isGuarded;
    for (const statement of program.body) this.#rewrite(statement);
  }

  #rewrite(statement: Node): void {
    const code = codeOf(statement);
    if (!code) return;
    const isDefault = statement.type === 'ExportDefaultDeclaration';
    const isFunction = code.type === 'FunctionDeclaration';
    const needsName = isDefault && isAnonymous(code);
    if (needsName && isFunction) this.preamble.push(`$pc.nameDefault(${DEFAULT});`);
    if (needsName && !isFunction) this.edits.insert(code.start, '{default:');
    walk(code, this.#program, (node, parent, inFunction) => this.#visit(node, parent, inFunction));
    if (needsName && !isFunction) this.edits.insert(code.end, '}.default');

    const names = code.type.endsWith('Declaration') ? boundNames(code) : [];
    const declared = this.#slotsOf(isDefault && names.length === 0 ? [DEFAULT] : names);
    if (isFunction) this.shape.hoisted.push(...declared);
    else if (declared.length > 0) this.edits.insert(statement.end, `;${announcing(declared)};`);
  }

  #visit(node: Node, parent: Node, inFunction: boolean): void {
    if (!inFunction && isAwait(node)) this.shape.awaits = true;
    if (!inFunction) this.#announceDeclared(node, parent);
    if (node.type === 'Identifier') this.#visitIdentifier(node);
    else if (node.type === 'ImportExpression') rewriteImportCall(node, this.edits);
    else if (node.type === 'MetaProperty' && node.meta.name === 'import')
      this.edits.replace(node.start, node.end, '$pc.meta');
    else if (node.type === 'AssignmentExpression') this.#announceAssigned(node, node.left);
    else if (node.type === 'UpdateExpression') this.#announceAssigned(node, node.argument);
    else if (node.type === 'CallExpression' && node.callee.type === 'Identifier' && node.callee.name === 'eval') {
      this.#wrap(node, ' $pc.changedAny(', ')');
    }
    const isLoopHead = node.type === 'VariableDeclaration' && parent.type.startsWith('For') && parent.end !== node.end;
    if (TERMINATED.test(node.type) && !isLoopHead && this.#changedEnds.delete(node.end))
      this.edits.insert(node.end, ';');
  }

  #visitIdentifier(node: Identifier): void {
    const { name } = node;
    const { targets, declared } = this.#identifiers;
    const slot = this.#slots.get(name);
    const replace = (expression: string): void =>
      this.edits.replace(node.start, node.end, this.#identifiers.inPlaceOf(node, expression));
    if (slot !== undefined && targets.get(node) === 'part') {
      replace(`$pc.target(($pcValue) => ${name} = $pcValue, ${slot}).value`);
    } else if (this.#imported.has(name) && targets.has(node) && !declared.has(name)) {
      replace(`$pc.constant(${name}).value`);
    } else if (this.#imported.has(name) && this.#isGuarded && this.#identifiers.isRead(node)) {
      replace(`$pc.initialized(${name}, '${name}')`);
    }
  }

  #announceAssigned(assignment: Node, target: Node): void {
    if (target.type.endsWith('Pattern')) return;
    for (const slot of this.#slotsOf(boundNames(target))) this.#wrap(assignment, ' $pc.changed(', `,${slot})`);
  }

  /** Announces each variable of a declaration before the next one's value is worked out. A `var` may be in a block. */
  #announceDeclared(node: Node, parent: Node): void {
    if (isEachLoop(node) && node.left.type === 'VariableDeclaration' && node.left.kind === 'var') {
      const slots = this.#slotsOf(boundNames(node.left));
      if (slots.length > 0) this.edits.surround(node.body, `{${announcing(slots)};`, '}');
    }
    if (node.type !== 'VariableDeclaration' || node.kind.endsWith('using')) return;
    if (node.kind === 'var') this.shape.hoisted.push(...this.#slotsOf(boundNames(node)));
    if (isEachLoop(parent) && parent.left === node) return;
    const isTopLevel = parent === this.#program;
    if (!isTopLevel && node.kind !== 'var') return;
    for (const { id, end } of isTopLevel ? node.declarations.slice(0, -1) : node.declarations) {
      const slots = this.#slotsOf(boundNames(id));
      if (slots.length === 0) continue;
      this.edits.insert(end, `, {} = [${announcing(slots)}]`);
      this.#changedEnds.add(end);
    }
  }

  #wrap(node: Node, before: string, after: string): void {
    this.edits.surround(node, before, after);
    this.#changedEnds.add(node.end);
  }

  #slotsOf(names: readonly string[]): number[] {
    return names.flatMap((name) => this.#slots.get(name) ?? []);
  }
}

function announcing(slots: readonly number[]): string {
  return slots.map((slot) => `$pc.changed(0,${slot})`).join();
}

/** Guarded code checks that each import has been initialized as it reads it. */
export function rewriteModule(
  file: string,
  source: string,
  isGuarded: boolean,
): { shape: Shape; header: string; body: string } {
  const { program } = parse(file, source, { sourceType: 'module' });
  const phased = program.body.find((statement) => statement.type === 'ImportDeclaration' && statement.phase);
  if (phased) {
    const line = source.slice(0, phased.start).split('\n').length;
    throw syntaxError(file, line, '`import source` and `import defer` are not supported: use a plain import');
  }
  const { shape, edits, preamble } = new ModuleRewriter(program, source, isGuarded);
  const header = [
    `'use strict';`,
    ...shape.imports.map(({ local }) => `let ${local};`),
    ...preamble,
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
