import { expect, test } from 'vitest';
import { cutStore } from './store-cuts.ts';
import { needsKernel } from './support.ts';

test.for(['ext4', 'xfs', 'btrfs'] as const)('the store survives power cuts on %s', async (fs, context) => {
  needsKernel(context);
  expect((await cutStore(fs, 4)).acknowledged).toBeGreaterThan(0);
});

test('a store that drops the flush of its folder is caught', async (context) => {
  needsKernel(context);
  await expect(cutStore('ext4', 200, { bug: 'drops-root-flush' })).rejects.toThrow(/^lost on ext4/);
});
