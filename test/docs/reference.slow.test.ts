import { test } from 'vitest';
import { hasExamples, PAGES, runExamples } from './manual.ts';

const reference = PAGES.filter((page) => /^docs\/[^/]+$/.test(page) && hasExamples(page));

test.for(reference)('the examples of %s run', { timeout: 600_000 }, (page, context) =>
  runExamples(page, context, 'docs/scenarios.md'),
);
