import './register.ts';
import { check as checkAny } from './api/check.ts';
import type { Options, OutcomeOptions, ReplayOptions, Scenario } from './api/option-types.ts';
import { outcomes as outcomesOfAny } from './api/outcomes.ts';
import { replay as replayAny } from './api/replay.ts';
import { CannotCheck } from './base/cannot-check.ts';
import { readBaseline, withBaseline } from './formats/baseline.ts';
import type { LiveFinding, Outcome, ReplayReport, Report } from './formats/report.ts';
import { withoutLogCommands } from './reports/log-commands.ts';
import { reportText } from './reports/text.ts';
import { isInterrupted, whyNoVerdict } from './reports/wording.ts';

export type { Profile } from './faults/profiles.ts';
export type { Options, Scenario } from './api/option-types.ts';
export type { Finding, Outcome, Report } from './formats/report.ts';

/** A scenario, or the URL or path of its module. Only a module can be loaded afresh at each reboot. */
type Given<System, Operation, State> = Scenario<System, Operation, State> | URL | string;

/** Returns its argument. It only helps type inference. */
export function scenario<System, Operation, State>(
  given: Scenario<System, Operation, State>,
): Scenario<System, Operation, State> {
  return given;
}

/** Goes through the states that faults can leave. Throws only when no verdict would be honest. */
export async function check<System, Operation, State>(
  given: Given<System, Operation, State>,
  options?: Options<NoInfer<State>>,
): Promise<Report<LiveFinding>> {
  const file = options?.baseline;
  const accepted = typeof file === 'string' && file ? readBaseline(file) : undefined;
  const report = await checkAny(given, options);
  const judged = accepted ? withBaseline(report, accepted) : report;
  const why = !isInterrupted(judged) && whyNoVerdict(judged);
  if (!why) return judged;
  throw Object.defineProperty(new CannotCheck(why, reportText(judged)), 'report', { value: judged });
}

/** Like `check`, but throws the readable report unless it passed to the end. The error's `report` is the report itself. */
export async function assert<System, Operation, State>(
  given: Given<System, Operation, State>,
  options?: Options<NoInfer<State>>,
): Promise<Report<LiveFinding>> {
  const report = await check(given, options);
  if (report.verdict !== 'pass' || isInterrupted(report)) {
    throw Object.defineProperty(new Error(withoutLogCommands(reportText(report))), 'report', { value: report });
  }
  // A test runner shows nothing of a pass, and one that covered less than it seems should say so.
  if (!report.exhaustive || report.warnings.length > 0)
    process.emitWarning(withoutLogCommands(reportText(report)), 'PowercutWarning');
  return report;
}

/** Each distinct thing that `read` can return after a fault. */
export async function outcomes<System, Operation, State>(
  given: Given<System, Operation, State>,
  options?: OutcomeOptions<NoInfer<State>>,
): Promise<Outcome<State>[]> {
  const { found, warnings } = await outcomesOfAny(given, options);
  for (const warning of warnings) process.emitWarning(warning, 'PowercutWarning');
  return found as Outcome<State>[];
}

/** Runs a finding's history again, in this thread. Without `given`, the scenario is the module that the file names. */
export function replay<System, Operation, State>(
  file: string | URL,
  given?: Given<System, Operation, State>,
  options?: ReplayOptions,
): Promise<ReplayReport> {
  return replayAny(file, given, options);
}
