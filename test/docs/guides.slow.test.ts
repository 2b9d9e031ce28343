import { test } from 'vitest';
import { PAGES, runExamples } from './manual.ts';

const guides = PAGES.filter((page) => page.startsWith('docs/guides/'));

test.for(guides)('%s works as written', { timeout: 600_000 }, (page, context) =>
  runExamples(page, context, 'docs/recipes.md'),
);
