import { rmSync } from 'node:fs';
import { afterAll, test } from 'vitest';
import { needs } from '../needs.ts';
import { hold, SLIPS, stageSlips } from './slips.ts';

let folder: string | undefined;
afterAll(() => folder && rmSync(folder, { recursive: true }));

// test/sweeps/native-slips.ts runs them all.
test.for<keyof typeof SLIPS>([
  'a short write is taken for a whole one',
  'pages that recovery does not touch are not decided',
  'a server answers before its flush',
  'a flush races the acknowledgement',
])('%s', (name, context) => {
  needs(context, 'strace', 'gcc', 'addr2line', 'root');
  folder ??= stageSlips();
  hold(folder, SLIPS[name]);
});
