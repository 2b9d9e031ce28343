import type { Report } from '../histories/report.ts';
import { plain } from '../reports/plain.ts';
import { reportText } from '../reports/text.ts';
import type { REPORT_FLAGS } from './check-flags.ts';
import { errorText } from './errors.ts';
import { CANNOT_CHECK } from './exit.ts';
import type { Values } from './flags.ts';
import { print, printError } from './streams.ts';

/** Prints reports as they come, and at the end writes the files that the flags ask for. */
export class Reporter {
  readonly #values: Values<typeof REPORT_FLAGS>;
  #status = 0;

  constructor(values: Values<typeof REPORT_FLAGS>) {
    this.#values = values;
  }

  add(report: Report): void {
    print(this.#values.json ? JSON.stringify(report) : reportText(report));
    this.#status = Math.max(
      this.#status,
      report.verdict === 'fail' ? 1 : report.bound?.reason === 'interrupt' ? CANNOT_CHECK : 0,
    );
  }

  /** A scenario that could not be checked. */
  addError(scenario: string, error: unknown): void {
    printError(`powercut: ${plain(scenario)}: ${errorText(error)}`);
    this.#status = CANNOT_CHECK;
  }

  /** Writes the files, and gives the exit status. */
  async finish(): Promise<number> {
    return this.#status;
  }
}
