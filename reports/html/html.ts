import { markup, plain } from '../plain.ts';

/** Markup that is safe as it stands. */
export class Html {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

type Part = Html | string | number | false | undefined | readonly Part[];

/** A template in which every string stays text. Named `h` so that formatters leave its white space alone. */
export function h(strings: TemplateStringsArray, ...parts: Part[]): Html {
  return new Html(String.raw({ raw: strings }, ...parts.map(sourceOf)));
}

function sourceOf(part: Part): string {
  if (part instanceof Html) return part.source;
  if (typeof part === 'object') return part.map(sourceOf).join('');
  return part === false || part === undefined ? '' : markup(plain(String(part)));
}
