import { fileURLToPath } from 'node:url';

const OWN_FOLDER = new URL('.', import.meta.url);
const OWN = [OWN_FOLDER.href, fileURLToPath(OWN_FOLDER)];
const MOST_FRAMES = 16;

/** Gives the subject's `file:line` from the text of a stack. */
export type SiteIn = (stack: string) => string | undefined;

/** Where a timer was set. Taking a stack is cheap, and reading it is not, so that waits until someone asks. */
export class TimerOrigin {
  readonly #trace: { stack?: string } = {};
  readonly #siteIn: SiteIn | undefined;
  #frames: string[] | undefined;

  constructor(siteIn: SiteIn | undefined) {
    this.#siteIn = siteIn;
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = MOST_FRAMES;
    Error.captureStackTrace(this.#trace);
    Error.stackTraceLimit = limit;
  }

  /** The same for all timers that one line sets, called from one line. A helper such as `sleep` serves many. */
  get place(): string {
    return this.#callers.slice(0, 2).join();
  }

  /** The one line that set it. */
  get line(): string {
    return this.#callers[0] ?? '';
  }

  /** Whether a library inside Node set it, as `fetch` does. Those outlive a boot, and touch no file. */
  get isNodes(): boolean {
    return this.#callers[0]?.includes('node:internal/deps/') ?? false;
  }

  get site(): string | undefined {
    return this.#siteIn?.(this.#callers.join('\n'));
  }

  get #callers(): string[] {
    this.#frames ??= String(this.#trace.stack)
      .split('\n')
      .filter((frame) => /:\d+:\d+\)?$/.test(frame) && !OWN.some((own) => frame.includes(own)));
    return this.#frames;
  }
}
