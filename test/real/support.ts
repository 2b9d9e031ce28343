import fs from 'node:fs';
import type { TestContext } from 'vitest';
import { needs } from '../needs.ts';

export function needsKernel(context: TestContext) {
  needs(context, 'root', 'unshare', 'nsenter', 'mkfs.ext4', 'mkfs.xfs', 'xfs_io', 'mkfs.btrfs');
  if (!process.env.CI && !fs.existsSync('/dev/loop-control')) context.skip('needs loop devices');
}

/** The backing file of each loop device in use. */
export function loopFiles() {
  return fs.readdirSync('/sys/block').flatMap((device) => {
    try {
      return [fs.readFileSync(`/sys/block/${device}/loop/backing_file`, 'utf8')];
    } catch {
      return [];
    }
  });
}
