import { readdirSync, readlinkSync, rmSync } from 'node:fs';
import { afterAll, expect, test, vi } from 'vitest';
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

test('no strace that took over outlives the check', async (context) => {
  needs(context, 'strace', 'gcc', 'root');
  folder ??= stageSlips();
  hold(folder, SLIPS['an error in the thread pool']);
  const isOurs = (pid: string) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`) === folder;
    } catch {
      return false;
    }
  };
  await vi.waitFor(() => expect(readdirSync('/proc').filter(isOurs)).toEqual([]), 10_000);
});
