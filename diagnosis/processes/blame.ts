/** The cause of a failure that takes several processes: with one, the same operations and faults do no such harm. */
import type { Effect } from '../../faults/disk/effects.ts';
import type { Finding } from '../../formats/report.ts';
import { lossesOf } from '../../histories/execute/losses.ts';
import { crashesUpTo, isEffect } from '../../histories/execute/trace.ts';
import { injectedIn, type Failure } from '../../histories/execute/verdict.ts';
import type { Budget } from '../../histories/search/budget.ts';
import { find } from '../../histories/search/find.ts';
import { neededModel, type FailingHistory } from '../../histories/shrink/shrink.ts';
import { turnsUpTo, type PlayedTurn } from './turns.ts';
import { place, RACE_REMEDIES, raceIn, who, type Race } from './races.ts';

const STATES_TO_TRY_ALONE = 500;
const SECONDS_TO_TRY_ALONE = 5;

const TAKE_TURNS =
  'Have the processes take turns, through a lock that they hold from their first read to their last write.';

const WATCH_FIRST = 'Start watching first, and then look again before you wait.';

export interface ProcessCause extends Pick<Finding, 'pattern' | 'fix' | 'flushes' | 'stack'> {
  readonly key: string;
  readonly place: string | undefined;
  /** Ends the finding's summary. */
  readonly when: string;
}

/** Nothing if one process fails so too, or if the disk lost or refused something: that has a cause of its own. */
export async function causeAmongProcesses(history: FailingHistory, budget: Budget): Promise<ProcessCause | undefined> {
  const { executor, failure } = history;
  const [{ trace, cut }] = crashesUpTo(failure.crash);
  if (!trace.interleaving || lossesOf(failure).length > 0 || injectedIn(failure) || cut.crash === 'corrupt')
    return undefined;
  const stuck = failure.observation === trace.stuck ? trace.stuck : undefined;
  if (!stuck?.hung && (await failsAlone(history, budget))) return undefined;

  const turns = turnsUpTo(trace, cut);
  const kill = turns.findIndex(({ kills }) => kills);
  const race = stuck?.hung ? endlessWait(turns) : (raceIn(turns) ?? survivor(turns, kill));
  const when = kill >= 0 ? 'after one process is killed' : 'when processes share the files';
  if (!race) {
    const fix = `no flush helps: it takes ${executor.processes} processes, and one alone does not fail so. ${TAKE_TURNS}`;
    return { pattern: 'race', fix, flushes: [], stack: [], key: `${failure.kind} race`, place: undefined, when };
  }
  const { pattern, story, path, site, remedy = RACE_REMEDIES[race.pattern] } = race;
  return {
    pattern,
    fix: `${pattern}: ${story}. ${remedy}`,
    flushes: [],
    stack: site ? [site] : [],
    key: `${failure.kind} ${pattern} ${executor.harness.shapes.of(path)}`,
    place: site && `${pattern} ${site}`,
    when,
  };
}

async function failsAlone(history: FailingHistory, budget: Budget): Promise<boolean> {
  const alone = history.executor.with({ processes: 1, model: neededModel(history), sites: false });
  const isSame = ({ kind }: Failure): boolean => kind === history.failure.kind;
  const restarted = await alone.restartAfter(await alone.firstBoot());
  if (restarted.type === 'failed' && isSame(restarted)) return true;
  return (await find(alone, isSame, STATES_TO_TRY_ALONE, budget.fromNow(SECONDS_TO_TRY_ALONE))).failure !== undefined;
}

function endlessWait(turns: readonly PlayedTurn[]): Race {
  const last = turns.findLast(({ polls, call }) => polls && call) ?? turns.findLast(({ call }) => call);
  const { call } = last ?? {};
  if (last && call?.call === 'watch') {
    const story = `${who(last.process)} begins to watch ${call.path}${place(call)} when the change that it waits for is over`;
    return { pattern: 'endless wait', story, path: call.path, site: call.site, remedy: WATCH_FIRST };
  }
  const story =
    last && call ? `${who(last.process)} never gets past ${call.path}${place(call)}` : 'a process never gets on';
  return { pattern: 'endless wait', story, path: call?.path ?? '', site: call?.site };
}

function survivor(turns: readonly PlayedTurn[], kill: number): Race | undefined {
  const victim = turns[kill]?.process;
  const effectsOf = (some: readonly PlayedTurn[]): Effect[] => some.flatMap(({ events }) => events.filter(isEffect));
  const last = effectsOf(turns.slice(0, kill).filter(({ process }) => process === victim)).at(-1);
  const next = turns.slice(kill).find(({ events }) => events.some(isEffect));
  if (victim === undefined || !last || !next) return undefined;
  const story = `${who(victim)} was killed after the ${last.call} of ${last.path}${place(last)}, and ${who(next.process)} went on from there`;
  return { pattern: 'survivor', story, path: last.path, site: last.site };
}
