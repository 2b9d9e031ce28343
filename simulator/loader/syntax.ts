import { type Node, type ParserOptions, type ParseResult, parseSync, type Span, visitorKeys } from 'oxc-parser';

export function syntaxError(file: string, line: number, message: string): SyntaxError {
  return new SyntaxError(`${message} (${file}:${line})`);
}

export function parse(file: string, source: string, options: ParserOptions): ParseResult {
  const result = parseSync(file, source, { lang: 'js', ...options });
  const error = result.errors.find(({ severity }) => (severity as string) === 'Error');
  if (error) throw syntaxError(file, source.slice(0, error.labels.at(-1)?.start).split('\n').length, error.message);
  return result;
}

export type Identifier = Extract<Node, { type: 'Identifier' }>;

export type Visitor = (node: Node, parent: Node, inFunction: boolean) => void;

/** Visits children before their parent, and says whether each node lies inside a function. */
export function walk(node: Node, parent: Node, visit: Visitor, inFunction = false): void {
  const within = inFunction || node.type.includes('Function') || node.type === 'StaticBlock';
  for (const key of visitorKeys[node.type] ?? []) {
    const child = (node as unknown as Record<string, Node | (Node | null)[] | null>)[key];
    if (Array.isArray(child)) {
      for (const item of child) if (item) walk(item, node, visit, within);
    } else if (child) walk(child, node, visit, within);
  }
  visit(node, parent, inFunction);
}

/** The variables that a declaration or an assignment's target gives a value. */
export function boundIdentifiers(node: Node | null): Identifier[] {
  switch (node?.type) {
    case 'Identifier':
      return [node];
    case 'VariableDeclaration':
      return node.declarations.flatMap(({ id }) => boundIdentifiers(id));
    case 'FunctionDeclaration':
    case 'ClassDeclaration':
    case 'TSEnumDeclaration':
    case 'TSModuleDeclaration':
      return boundIdentifiers(node.id);
    case 'ObjectPattern':
      return node.properties.flatMap(boundIdentifiers);
    case 'ArrayPattern':
      return node.elements.flatMap(boundIdentifiers);
    case 'Property':
      return boundIdentifiers(node.value);
    case 'AssignmentPattern':
      return boundIdentifiers(node.left);
    case 'RestElement':
      return boundIdentifiers(node.argument);
    case 'ParenthesizedExpression':
      return boundIdentifiers(node.expression);
    default:
      return [];
  }
}

export function boundNames(node: Node | null): string[] {
  return boundIdentifiers(node).map(({ name }) => name);
}

interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** Changes to a source that keep every line's number, and most columns, so that stack traces need no map. */
export class Edits {
  private readonly source: string;
  private readonly edits: Edit[] = [];
  private readonly openings: Edit[] = [];

  constructor(source: string) {
    this.source = source;
  }

  /** Insertions at one place keep their order, and come before a replacement that starts there. */
  insert(at: number, text: string): void {
    this.edits.push({ start: at, end: at, text });
  }

  /** Goes outside whatever was put around the same text earlier. */
  surround({ start, end }: Span, before: string, after: string): void {
    this.openings.push({ start, end: start, text: before });
    this.insert(end, after);
  }

  replace(start: number, end: number, text: string): void {
    const blank = this.source.slice(start, end).replace(/[^\n\r]/g, ' ');
    this.edits.push({ start, end, text: text + blank.replace(/^ +/, (spaces) => spaces.slice(text.length)) });
  }

  toString(): string {
    let result = '';
    let done = 0;
    const edits = [...this.edits, ...this.openings.toReversed()];
    for (const { start, end, text } of edits.sort((a, b) => a.start - b.start || a.end - b.end)) {
      result += this.source.slice(done, start) + text;
      done = end;
    }
    return result + this.source.slice(done);
  }
}
