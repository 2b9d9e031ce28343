import { type Node, type ParserOptions, type ParseResult, parseSync, visitorKeys } from 'oxc-parser';

export function syntaxError(file: string, line: number, message: string): SyntaxError {
  return new SyntaxError(`${message} (${file}:${line})`);
}

export function parse(file: string, source: string, options: ParserOptions): ParseResult {
  const result = parseSync(file, source, { lang: 'js', ...options });
  const error = result.errors.find(({ severity }) => (severity as string) === 'Error');
  if (error) throw syntaxError(file, source.slice(0, error.labels.at(-1)?.start).split('\n').length, error.message);
  return result;
}

/** Visits children before their parent, and says whether each node lies inside a function. */
export function walk(node: Node, visit: (node: Node, inFunction: boolean) => void, inFunction = false): void {
  const within = inFunction || node.type.includes('Function');
  for (const key of visitorKeys[node.type] ?? []) {
    const child = (node as unknown as Record<string, Node | (Node | null)[] | null>)[key];
    if (Array.isArray(child)) {
      for (const item of child) if (item) walk(item, visit, within);
    } else if (child) walk(child, visit, within);
  }
  visit(node, inFunction);
}

/** The variables that a declaration or an assignment's target gives a value. */
export function boundNames(node: Node | null): string[] {
  switch (node?.type) {
    case 'Identifier':
      return [node.name];
    case 'VariableDeclaration':
      return node.declarations.flatMap(({ id }) => boundNames(id));
    case 'FunctionDeclaration':
    case 'ClassDeclaration':
    case 'TSEnumDeclaration':
    case 'TSModuleDeclaration':
      return boundNames(node.id);
    case 'ObjectPattern':
      return node.properties.flatMap(boundNames);
    case 'ArrayPattern':
      return node.elements.flatMap(boundNames);
    case 'Property':
      return boundNames(node.value);
    case 'AssignmentPattern':
      return boundNames(node.left);
    case 'RestElement':
      return boundNames(node.argument);
    case 'ParenthesizedExpression':
      return boundNames(node.expression);
    default:
      return [];
  }
}

/** Changes to a source that keep every line's number, and most columns, so that stack traces need no map. */
export class Edits {
  private readonly source: string;
  private readonly edits: { start: number; end: number; text: string }[] = [];

  constructor(source: string) {
    this.source = source;
  }

  /** Insertions at one place keep their order, and come before a replacement that starts there. */
  insert(at: number, text: string): void {
    this.edits.push({ start: at, end: at, text });
  }

  replace(start: number, end: number, text: string): void {
    const blank = this.source.slice(start, end).replace(/[^\n\r]/g, ' ');
    this.edits.push({ start, end, text: text + blank.replace(/^ +/, (spaces) => spaces.slice(text.length)) });
  }

  toString(): string {
    let result = '';
    let done = 0;
    for (const { start, end, text } of this.edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
      result += this.source.slice(done, start) + text;
      done = end;
    }
    return result + this.source.slice(done);
  }
}
