import { createRequire } from 'node:module';
import type { Session } from 'node:inspector';
import { outsideBoot } from '../process/context.ts';
import { real } from '../process/real.ts';
import { forgetAsyncStack } from '../watchdog/heartbeat.ts';

let session: Session | undefined;

/** Throws this thread's stack away, past every `catch`, and calls `then` afterwards. Returns only if Node has no inspector. */
export function cutOff(then: () => void): void {
  if (!process.features.inspector) return;
  outsideBoot(() => {
    if (!session) {
      session = new (createRequire(import.meta.url)('node:inspector') as typeof import('node:inspector')).Session();
      session.connect();
    }
    real.setImmediate(then);
  });
  forgetAsyncStack();
  session?.post('Runtime.terminateExecution');
  // V8 obeys at the next turn of a loop.
  for (;;);
}
