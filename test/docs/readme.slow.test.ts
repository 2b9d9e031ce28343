import { test } from 'vitest';
import { runExamples } from './manual.ts';

test("the README's examples run", (context) => runExamples('README.md', context, 'docs/recipes.md'));
