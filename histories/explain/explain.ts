import { CannotCheck } from '../../base/cannot-check.ts';
import type { Settings } from '../input/settings.ts';
import { workloadOf } from '../input/workload.ts';
import type { Finding } from '../report.ts';
import { checkModel } from '../run/check-model.ts';
import type { Lab } from '../run/lab.ts';
import { nondeterministic } from '../run/observation.ts';
import { planOf } from '../run/stage.ts';
import { trialOf, type Trial } from '../run/trial.ts';
import { find, isPast, type Deadline } from '../search/find.ts';
import { paceOf, type Pace } from '../search/pace.ts';
import { DEFAULT_BUDGET } from '../search/search.ts';
import { isSubset, type Suspect } from '../search/suspects.ts';
import { cluesOf, isNeeded, lossesOf, telling } from './clues.ts';
import { failsAnyRestart, isRace } from './faultless.ts';
import { causeOf, faultlessCause, findingOf, profilesOf, type Cause } from './finding.ts';
import { flushesFor } from './flushes.ts';
import { runPlan, shrink, type Case } from './shrink.ts';

const MOST_OF_A_KIND = 12;
/** With a baseline, each step gets this many times what all of them would share. */
const PATIENCE_WITH_BASELINE = 4;

export interface Explained extends Case {
  readonly finding: Omit<Finding, 'replay'>;
  /** What it was shrunk from, and its cause's place. Shards need them to agree on one finding for each cause. */
  readonly suspect?: Suspect;
  readonly place?: string | undefined;
}

/**
 * Turns suspects into findings, one for each cause: shrinks them, tries flushes, and asks the real profiles.
 * `untold` counts the suspects for which there was no room or time.
 */
export async function explain(
  lab: Lab,
  settings: Settings,
  suspects: readonly Suspect[],
  signal?: AbortSignal,
): Promise<{ explained: Explained[]; untold: number }> {
  const pace = paceOf(lab, settings);
  const seconds = Math.max(DEFAULT_BUDGET, settings.budget ?? 0) / 2;
  // A cause that is left out, or named in haste, could pass for an accepted one.
  const until = (share: number): Deadline =>
    settings.hasBaseline
      ? { pace: paceOf(lab, settings), seconds: seconds * PATIENCE_WITH_BASELINE, signal }
      : { pace, seconds: seconds * share, signal };
  const most = settings.hasBaseline ? Infinity : MOST_OF_A_KIND;
  let untold = 0;
  const wholes = new Map<number, Trial>();

  const cases: (Case & { clues: string[]; suspect: Suspect })[] = [];
  for (const suspect of inTurns(suspects)) {
    const ofKind = cases.filter(({ failure }) => failure.kind === suspect.kind);
    const isCovered = (clues: readonly string[]): boolean => ofKind.some((other) => isSubset(other.clues, clues));
    if (isCovered(suspect.clues)) continue;
    if (ofKind.length === most || (ofKind.length > 0 && isPast(until(0.6)))) {
      untold++;
      continue;
    }
    if (!wholes.has(suspect.workload)) {
      const trial = trialOf(lab, await workloadOf(lab.source.scenario, settings.seed, suspect.workload), settings);
      await checkModel(trial);
      wholes.set(suspect.workload, trial);
    }
    const shrunk = await shrink(await reproduce(wholes.get(suspect.workload)!, suspect, pace), until(0.6));
    const clues = cluesOf(shrunk.trial, shrunk.failure);
    if (!isCovered(clues)) cases.push({ ...(await withSites(shrunk)), clues, suspect });
  }

  const allClues = cases.map(({ clues }) => clues);
  const explained: Explained[] = [];
  const isNew = telling();
  // Of two showings of one cause the simpler is told, and a history that loses nothing is the simplest.
  for (const shrunk of cases.sort((a, b) => a.clues.filter(isNeeded).length - b.clues.filter(isNeeded).length)) {
    // Many quick steps must still let a signal through.
    await pace.check(() => true);
    const cause = await causeFor(shrunk, wholes.get(shrunk.trial.workload.number)!, allClues, until(1));
    if (!isNew(cause.key, cause.place, shrunk.failure.kind)) continue;
    explained.push({
      ...shrunk,
      place: cause.place,
      finding: findingOf(shrunk, cause, await profilesOf(shrunk, until(1.2))),
    });
  }
  return { explained: explained.sort(realFirst), untold };
}

/** Orders findings: maintainers dismiss what no real filesystem does. */
export function realFirst(a: Pick<Explained, 'finding'>, b: Pick<Explained, 'finding'>): number {
  const isReal = ({ finding }: typeof a): number => Number(Object.values(finding.profiles).includes(true));
  return isReal(b) - isReal(a);
}

/** The cause of a shrunk failure. A fix is proven on `whole`, the workload that it was shrunk from. */
export async function causeFor(
  shrunk: Case,
  whole: Trial,
  allClues: readonly string[][],
  deadline: Deadline,
): Promise<Cause> {
  if (await isRace(shrunk.trial)) return faultlessCause(shrunk, 'race');
  const mayTry = lossesOf(shrunk.failure).length > 0 && !isPast(deadline);
  const proof = mayTry ? await flushesFor(shrunk, whole, allClues, deadline) : undefined;
  const cause = await causeOf(shrunk, proof, mayTry && !isPast(deadline));
  const isSettled = cause.flushes.length > 0 || cause.pattern === 'acknowledged early';
  return !isSettled && (await failsAnyRestart(shrunk.trial)) ? faultlessCause(shrunk, 'not restored') : cause;
}

/** The first suspect of each kind, then the second of each, so that no kind is left out if time runs short. */
function inTurns(suspects: readonly Suspect[]): Suspect[] {
  const turn = (suspect: Suspect): number => suspects.filter(({ kind }) => kind === suspect.kind).indexOf(suspect);
  return suspects
    .map((suspect) => ({ suspect, turn: turn(suspect) }))
    .sort((a, b) => a.turn - b.turn)
    .map(({ suspect }) => suspect);
}

async function reproduce(trial: Trial, { plan, kind }: Suspect, pace: Pace): Promise<Case> {
  let failure = await runPlan(trial, plan);
  if (failure?.kind !== kind && trial.lab.strict)
    throw nondeterministic('a history that failed did not fail in the same way again');
  // A native program's names and sizes vary, so the same choices can lead elsewhere.
  if (failure?.kind !== kind)
    failure =
      (await find(trial, (it) => it.kind === kind, Infinity, { pace, seconds: pace.seconds + 30 })).failure ?? failure;
  if (failure) return { trial, failure };
  throw new CannotCheck(
    `A history failed (${kind}), but no such failure could be found again.`,
    'Check again, with a larger `budget`.',
  );
}

/** Stacks are slow to gather, so only a failure that will be told gets them. */
export async function withSites({ trial, failure }: Case): Promise<Case> {
  const traced = { ...trial, sites: true };
  return { trial: traced, failure: (trial.lab.strict && (await runPlan(traced, planOf(failure)))) || failure };
}
