import { syncBuiltinESMExports } from 'node:module';
import { patchRequire } from './escapes.ts';
import { patchExternalWork } from './patches/external.ts';
import { patchFolders } from './patches/folders.ts';
import { patchPlatform } from './patches/platform.ts';
import { patchProcess } from './patches/process.ts';
import { patchRandomness } from './patches/randomness.ts';
import { watchReplies } from './patches/sockets.ts';
import { patchTime } from './patches/time.ts';
import { patchTimers } from './patches/timers.ts';
import './real.ts';

let installed = false;

/** Patches Node so that code inside a boot gets that boot's timers, clock, randomness and process. */
export function installRuntime(): void {
  if (installed) return;
  installed = true;
  patchTimers();
  patchTime();
  patchRandomness();
  patchProcess();
  patchFolders();
  patchPlatform();
  patchExternalWork();
  watchReplies();
  patchRequire();
  syncBuiltinESMExports();
}
