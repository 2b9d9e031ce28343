import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CannotCheck } from '../base/cannot-check.ts';
import { accepting, readBaseline, withBaseline, writeBaseline, type Accepted } from '../formats/baseline.ts';
import { DEFAULT_OUT } from '../api/options.ts';
import { writeWhole } from '../formats/write-whole.ts';
import type { Report } from '../formats/report.ts';
import { counted, plain } from '../reports/plain.ts';
import { reportText } from '../reports/text.ts';
import { isInterrupted, whyNoVerdict, type Result } from '../reports/wording.ts';
import type { CheckValues } from './check-flags.ts';
import { errorText } from './errors.ts';
import { CANNOT_CHECK } from './exit.ts';
import { hasColour, print, printError } from './streams.ts';
import { ownVersion } from '../formats/shard.ts';

const HTML_PAGE = 'HTML page';

/** Prints reports as they come, and at the end writes the files that the flags ask for. */
export class Reporter {
  readonly #values: CheckValues;
  readonly #results: Result[] = [];
  #accepted: readonly Accepted[] | undefined;
  #lastEnded = performance.now();

  /** Make it before the search, so that a bad baseline is told at once. */
  constructor(values: CheckValues) {
    const { baseline, 'update-baseline': updates } = values;
    if (updates && !baseline) throw new CannotCheck('--update-baseline needs a file.', 'Add --baseline FILE.');
    this.#values = values;
    if (baseline) this.#accepted = updates && !existsSync(baseline) ? [] : readBaseline(baseline);
  }

  add(found: Report): void {
    const report = this.#judged(found);
    if (this.#values.json) print(JSON.stringify(report));
    else print(`${this.#results.length > 0 ? '\n' : ''}${reportText(report, { colour: hasColour() })}`);
    const why = whyNoVerdict(report);
    if (why && (this.#values.json || !isInterrupted(report))) printError(`powercut: ${plain(report.scenario)}: ${why}`);
    this.#results.push({ report, seconds: this.#lap() });
  }

  /** A scenario that could not be checked. */
  addError(scenario: string, thrown: unknown): void {
    const error = errorText(thrown);
    printError(`powercut: ${plain(scenario)}: ${error}`);
    this.#results.push({ scenario, error, seconds: this.#lap() });
  }

  /** Work without which there is no report. If it fails, no file of an earlier run may be left to say "passed". */
  async needing<Value>(name: string, work: () => Value): Promise<Awaited<Value>> {
    try {
      return await work();
    } catch (thrown) {
      this.#results.push({ scenario: name, error: errorText(thrown), seconds: this.#lap() });
      await this.finish();
      throw thrown;
    }
  }

  get out(): string | false {
    return !this.#values['no-out'] && (this.#values.out ?? DEFAULT_OUT);
  }

  /** Writes the files, and gives the exit status. */
  async finish(): Promise<number> {
    const { json, junit, markdown, sarif, baseline, 'update-baseline': updates } = this.#values;
    const results = this.#results;
    const reports = this.#reports;
    const statuses = results.map((result) => ('report' in result ? statusOf(result.report) : CANNOT_CHECK));
    const notes = results.length > 1 ? [summaryOf(statuses)] : [];
    // One file that cannot be written costs none of the others.
    const write = async (label: string, path: string, work: (path: string) => Promise<void> | void): Promise<void> => {
      try {
        await work(path);
        notes.push(`${label}: ${plain(path)}`);
      } catch (error) {
        printError(`powercut: ${errorText(error)}`);
        // Nobody asked for the page, and a status of 2 would say that there is no verdict.
        if (label !== HTML_PAGE) statuses.push(CANNOT_CHECK);
      }
    };
    const { out } = this;
    if (out && reports.some(({ findings }) => findings.length > 0)) {
      await write(HTML_PAGE, join(out, 'report.html'), async (path) =>
        writeWhole(path, (await import('../reports/html/page.ts')).htmlPage(reports)),
      );
    }
    if (junit)
      await write('JUnit', junit, async (path) =>
        writeWhole(path, (await import('../reports/junit.ts')).junitXml(results)),
      );
    if (markdown)
      await write('Markdown', markdown, async (path) =>
        writeWhole(path, (await import('../reports/markdown.ts')).markdown(results)),
      );
    if (sarif)
      await write('SARIF', sarif, async (path) =>
        writeWhole(path, (await import('../reports/sarif.ts')).sarif(results, ownVersion())),
      );
    const accepted = this.#accepted;
    if (updates && baseline && accepted && reports.length > 0)
      await write('Baseline updated', baseline, (path) => writeBaseline(path, accepted));
    if (!json && notes.length > 0) print(`\n${notes.join('\n')}`);
    return statuses.reduce((worst, status) => Math.max(worst, status), 0);
  }

  get #reports(): Report[] {
    return this.#results.flatMap((result) => ('report' in result ? [result.report] : []));
  }

  #judged(report: Report): Report {
    if (!this.#accepted) return report;
    if (this.#reports.some(({ scenario }) => scenario === report.scenario)) {
      throw new CannotCheck(
        `Two scenarios are named "${report.scenario}", and a baseline goes by name.`,
        'Give one of them another `name`.',
      );
    }
    const isWhole = !report.shard && !report.symptom && !isInterrupted(report);
    if (this.#values['update-baseline']) this.#accepted = accepting(this.#accepted, report, isWhole);
    return withBaseline(report, this.#accepted);
  }

  #lap(): number {
    const began = this.#lastEnded;
    this.#lastEnded = performance.now();
    return (this.#lastEnded - began) / 1000;
  }
}

function statusOf(report: Report): number {
  if (report.verdict === 'fail') return 1;
  return whyNoVerdict(report) ? CANNOT_CHECK : 0;
}

function summaryOf(statuses: readonly number[]): string {
  const parts = ['passed', 'failed', 'could not be checked'].flatMap((words, status) => {
    const count = statuses.filter((it) => it === status).length;
    return count > 0 ? [`${count} ${words}`] : [];
  });
  return `${counted(statuses.length, 'scenario')}: ${parts.join(', ')}`;
}
