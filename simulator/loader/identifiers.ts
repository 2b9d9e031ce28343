import type { Node } from 'oxc-parser';
import { boundIdentifiers, type Identifier, walk } from './syntax.ts';

/** What each identifier of a module is for. Scopes are not tracked. */
export class Identifiers {
  /** The names that the module declares, in any scope. Imports are not among them. */
  readonly declared: Set<string> = new Set();
  /** Those that are assigned to: alone, or as part of a pattern or the head of a loop. */
  readonly targets: Map<Node, 'alone' | 'part'> = new Map();
  readonly #notRead = new Set<Node>();
  readonly #shorthands = new Set<number>();
  readonly #constructors = new Set<number>();

  constructor(statements: readonly Node[], program: Node) {
    for (const statement of statements) walk(statement, program, (node) => this.#note(node));
  }

  isRead(identifier: Identifier): boolean {
    return !this.#notRead.has(identifier) && !this.targets.has(identifier);
  }

  /** An expression that can stand where the identifier does, even in `{ name }` or after `new`. */
  inPlaceOf({ start, name }: Identifier, expression: string): string {
    if (this.#shorthands.has(start)) return `${name}: ${expression}`;
    return this.#constructors.has(start) ? `(${expression})` : expression;
  }

  #note(node: Node): void {
    if ('key' in node && !('computed' in node && node.computed)) this.#notRead.add(node.key);
    if ('property' in node && !('computed' in node && node.computed)) this.#notRead.add(node.property);
    if ('label' in node && node.label) this.#notRead.add(node.label);
    if ('id' in node) this.#declare(node.id);
    if ('params' in node) for (const parameter of node.params) this.#declare(parameter);
    if (node.type === 'CatchClause') this.#declare(node.param);
    if (node.type === 'Property' && node.shorthand) this.#shorthands.add(node.start);
    if (node.type === 'NewExpression') this.#constructors.add(node.callee.start);
    if (node.type === 'UpdateExpression') this.#assign(node.argument, 'alone');
    if (node.type === 'AssignmentExpression')
      this.#assign(node.left, node.left.type.endsWith('Pattern') ? 'part' : 'alone');
    if (isEachLoop(node) && node.left.type !== 'VariableDeclaration') this.#assign(node.left, 'part');
  }

  #declare(pattern: Node | null): void {
    for (const identifier of boundIdentifiers(pattern)) {
      this.declared.add(identifier.name);
      this.#notRead.add(identifier);
    }
  }

  #assign(target: Node, how: 'alone' | 'part'): void {
    for (const identifier of boundIdentifiers(target)) this.targets.set(identifier, how);
  }
}

export function isEachLoop(node: Node): node is Extract<Node, { type: 'ForInStatement' | 'ForOfStatement' }> {
  return node.type === 'ForInStatement' || node.type === 'ForOfStatement';
}
