/** What is wrong with a shrunk history, and what to do about it: the flushes that were proven, or else what experiments show. */
import { nameOf } from '../faults/disk/effects.ts';
import type { Finding, Flush, Pattern } from '../formats/report.ts';
import type { Harness } from '../histories/execute/harness.ts';
import { lossesOf } from '../histories/execute/losses.ts';
import { crashesUpTo, hasDeviceLied } from '../histories/execute/trace.ts';
import type { Budget } from '../histories/search/budget.ts';
import type { Goal } from '../histories/search/search.ts';
import { causeOfLoss, type Signature } from '../histories/search/signature.ts';
import type { Shrunk } from '../histories/shrink/shrink-all.ts';
import type { FailingHistory } from '../histories/shrink/shrink.ts';
import { callerOf, stackOf, tellCall } from './calls.ts';
import { explain } from './causes/explain.ts';
import type { Explanation } from './causes/explanation.ts';
import { remedyFor } from './causes/remedies.ts';
import { draftSharedIn, failsAnyRestart, failsRestartBetween, isRace } from './faultless.ts';
import { repairByFlushes, type Repair } from './flush-repair.ts';
import { idOf, namingOf, type Naming } from './identity/id.ts';
import { causeAmongProcesses } from './processes/blame.ts';
import { recipeFor } from './recipe.ts';

const NAMING_CALLS = ['create', 'link', 'rename'];

export interface Cause
  extends Naming, Pick<Finding, 'pattern' | 'fix' | 'recipe' | 'flushes' | 'explanation' | 'stack'> {
  /** What it is known by, the most particular first. Two causes are one if the first of either is among the other's. */
  readonly marks: readonly string[];
  /** When it strikes, if it needs no fault. */
  readonly when?: string | undefined;
}

interface Told extends Omit<Cause, keyof Naming | 'recipe'> {
  /** The file at fault. */
  readonly path?: string | undefined;
}

/** These say why a plain restart goes wrong, which is more than that it does. */
const ABOUT_RESTARTS: readonly Pattern[] = ['unsaved at exit', 'unsafe shutdown', 'late restart', 'pid reused'];

/** Each gives the budget for one step. */
export interface CauseBudgets {
  /** For experiments on the shrunk history, and for proving a fix there. */
  cause(): Budget;
  /** For proving it again on the whole workload. */
  wholeProof(): Budget;
}

export interface Surroundings extends Pick<Shrunk, 'whole' | 'asDrawn'> {
  /** Those of all the findings. */
  readonly signatures: readonly Signature[];
}

export async function causeOf(
  history: FailingHistory,
  { whole, asDrawn, signatures }: Surroundings,
  goal: Goal,
  budgets: CauseBudgets,
): Promise<Cause> {
  const { executor, failure } = history;
  const budget = budgets.cause();
  const amongProcesses = await causeAmongProcesses(history, budget);
  if (amongProcesses) {
    const { key, place, ...told } = amongProcesses;
    const recipe = await recipeFor(history, told.pattern, undefined);
    return { ...told, recipe, id: idOf(key), line: undefined, explanation: null, marks: [place ?? key] };
  }
  const races = await isRace(executor);
  const mayTry = !races && lossesOf(failure).length > 0 && !budget.isSpent;
  const limits = { small: budget, whole: budgets.wholeProof() };
  const repair = mayTry ? await repairByFlushes(history, whole, goal, signatures, limits) : undefined;
  const wasTried = mayTry && !budget.isSpent;
  let restart: Promise<boolean> | undefined;
  const failsRestart = (): Promise<boolean> => (restart ??= failsAnyRestart(executor));
  const naming = await namingOf(asDrawn, { isRace: races, failsAnyRestart: failsRestart, repair, wasTried });

  const found = await explain(history, budgets.cause());
  let told: Told;
  if (races) told = race(history, found);
  else if (repair && !hasDeviceLied(failure.crash) && !movesDamage(history, repair, found))
    told = provenFlushes(history, repair, found);
  else told = (await withoutFault(history, found, failsRestart)) ?? byPattern(history, found, wasTried);
  const { path, marks, ...words } = told;
  const recipe = budget.isSpent ? null : await recipeFor(history, told.pattern, path);
  // What is not understood is told once for each id.
  return { ...naming, ...words, recipe, marks: told.pattern === 'unknown' ? [naming.id] : [...marks, naming.id] };
}

/** Where a crash does harm before any flush could follow, a flush only trades one kind of damage for another. */
function movesDamage({ failure }: FailingHistory, { sawOthers }: Repair, found: Explanation): boolean {
  const { trace, cut } = failure.crash;
  const wasOwed = failure.kind === 'lost' && trace.marks[cut.marks - 1]?.type === 'acknowledged';
  return sawOthers && !wasOwed && found.pattern !== 'unknown' && !isAboutFlushes(found);
}

function isAboutFlushes({ pattern, remedy }: Explanation): boolean {
  return (pattern === 'missing flush' || pattern === 'unflushed state trusted') && !remedy;
}

function provenFlushes({ executor, failure }: FailingHistory, repair: Repair, found: Explanation): Told {
  const { flushes, stacks } = repair;
  const { harness } = executor;
  const places = flushes.map(({ target, after, path }, at) =>
    [target, after.call, placeOf(harness, stacks[at] ?? [], path)].join(' '),
  );
  return {
    pattern: flushes.some(({ atOpen }) => atOpen) ? 'unflushed state trusted' : 'missing flush',
    explanation: (isAboutFlushes(found) && found.text) || null,
    fix: `${flushes.map(tellFlush).join(', and ')}. ${tellProof(repair)}`,
    flushes,
    stack: stacks[0] ?? [],
    path: flushes[0]?.after.path,
    marks: [places.sort().join(), ...lossesOf(failure).map((loss) => causeOfLoss(harness, loss))],
  };
}

function byPattern({ executor, failure }: FailingHistory, found: Explanation, wasTried: boolean): Told {
  const { pattern, effect, text, remedy, advice, mark } = found;
  const { harness, model } = executor;
  const others = crashesUpTo(failure.crash).flatMap(({ trace }) => trace.disk.log.effects);
  const at = effect ? `, at the ${tellCall(effect, callerOf(effect, others))}` : '';
  const isUntried = !wasTried && lossesOf(failure).length > 0;
  const flushes = isUntried ? 'was tried' : isAboutFlushes(found) ? 'was proven' : 'helps';
  const what =
    pattern === 'unknown' ? 'none is known, since the cause was not found' : `no flush ${flushes}: ${pattern}${at}`;
  const stack = effect ? stackOf(effect) : [];
  const place = (harness.shapes.sitesTellCalls ? mark : undefined) ?? placeOf(harness, stack, effect?.path ?? '');
  return {
    pattern,
    explanation: text ?? null,
    fix: `${what}. ${advice ?? remedyFor(model.rules, pattern, remedy)}`,
    flushes: [],
    stack,
    path: effect && (pattern === 'several steps' ? nameOf(effect) : effect.path),
    // Unproven, a missing flush is the same cause as a proven one that covers the loss.
    marks: [
      effect && isAboutFlushes(found)
        ? causeOfLoss(harness, { effect })
        : found.isOneOfAKind
          ? place
          : `${pattern} ${place}`,
    ],
  };
}

/** Names a call by its lines or, where those do not tell calls apart, by the shape of its path. */
function placeOf({ shapes }: Harness, stack: readonly string[], path: string): string {
  return (shapes.sitesTellCalls && stack.join()) || shapes.of(path);
}

function race(history: FailingHistory, { effect }: Explanation): Told {
  const text = 'With no fault at all, some order of the overlapping operations is wrong. Taking turns, they are right.';
  const shared = draftSharedIn(history.failure.crash);
  const sharing = shared && ` Here two of them write one temporary file, at the ${tellCall(shared)}.`;
  const found = { pattern: 'race', effect: shared ?? effect, text: text + (sharing ?? '') } as const;
  return faultless(history, found, 'when operations overlap');
}

/** A bug that a clean restart brings out shows after every fault, although none of them is to blame. */
async function withoutFault(
  history: FailingHistory,
  found: Explanation,
  failsRestart: () => Promise<boolean>,
): Promise<Told | undefined> {
  const { pattern, effect } = found;
  if (history.failure.isUnread) return faultless(history, found, 'after a restart');
  if (
    pattern === 'acknowledged early' ||
    ABOUT_RESTARTS.includes(pattern) ||
    (pattern === 'unsafe cleanup' && found.remedy)
  )
    return undefined;
  const isAtEnd = await failsRestart();
  const isVague = pattern === 'unknown' || pattern === 'name reused' || pattern === 'several steps';
  if (!isAtEnd && !(isVague && history.failure.followUp && (await failsRestartBetween(history.executor))))
    return undefined;
  const when = isAtEnd ? 'after any restart' : 'after a restart';
  if (pattern === 'name reused' && !isAtEnd) return faultless(history, found, when);
  const text = isAtEnd
    ? `A clean close and a reopen are enough to show it.${pattern === 'unknown' && found.text ? ` ${found.text}` : ''}`
    : 'A clean close and a reopen between two operations are enough to show it. Without that restart, they are right.';
  return faultless(
    history,
    { pattern: 'not restored', effect: pattern === 'unknown' ? effect : undefined, text },
    when,
  );
}

function faultless({ executor }: FailingHistory, { pattern, effect, text, remedy }: Explanation, when: string): Told {
  return {
    pattern,
    explanation: text ?? null,
    fix: `no flush helps: ${pattern}, which needs no fault. ${remedyFor(executor.model.rules, pattern, remedy)}`,
    flushes: [],
    stack: effect ? stackOf(effect) : [],
    marks: [pattern],
    when,
  };
}

function tellFlush({ target, path, above, after, caller, atOpen }: Flush): string {
  const call = tellCall(after, caller);
  if (above) return `fsync the directories ${above.join(', ')} and ${path} after the ${call}, which makes several`;
  if (atOpen)
    return `fsync the ${target}${path === '.' ? '' : ` ${path}`} when opening, since a kill can follow the ${call}`;
  if (target === 'file' && NAMING_CALLS.includes(after.call))
    return `open ${path} with 'r+' and fsync it after the ${call}`;
  return `fsync the ${target}${target === 'directory' && path !== '.' ? ` ${path}` : ''} after the ${call}`;
}

function tellProof({ flushes, recoveries, isComplete, sawOthers }: Repair): string {
  const them = flushes.length === 1 ? 'it' : 'them';
  const count = `${isComplete ? 'all' : 'the first'} ${recoveries} recoveries`;
  return sawOthers
    ? `With ${them}, this finding is gone from ${count}; others remain.`
    : `With ${them}, ${count} pass.`;
}
