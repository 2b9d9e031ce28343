import { readFileSync } from 'node:fs';

export const page = (name) => readFileSync(new URL(`../../docs/${name}`, import.meta.url), 'utf8');

/** The rows of all of a page's tables that have this first heading, as objects by heading, without code marks. */
export function rowsOf(name, firstHeading) {
  const cellsOf = (line) =>
    line
      .split('|')
      .slice(1, -1)
      .map((cell) => cell.replaceAll('`', '').trim());
  return page(name)
    .match(/(?:^\|.*\n)+/gm)
    .flatMap((table) => {
      const [headings, , ...rows] = table.trimEnd().split('\n').map(cellsOf);
      return headings[0] === firstHeading
        ? rows.map((cells) => Object.fromEntries(cells.map((cell, at) => [headings[at], cell])))
        : [];
    });
}
