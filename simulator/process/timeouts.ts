import { AdaptiveLimit } from '../../base/adaptive-limit.ts';

function between(least: number, most: number): AdaptiveLimit {
  return new AdaptiveLimit({ least: most, most }, { least, most });
}

/** What a machine has learned, over all its boots, about how long its subject's steps take. */
export class Timeouts {
  /** Real milliseconds with nothing pending. */
  readonly idle = between(10, 2000);
  /** Real milliseconds that one step spends waiting for real work. */
  readonly busy = between(2000, 60_000);
  readonly firings = between(1000, 100_000);
  readonly turns = between(50_000, 2_000_000);
}
