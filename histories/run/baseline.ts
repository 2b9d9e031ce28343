import { hash } from 'node:crypto';
import { inspect } from 'node:util';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import { isAimed } from '../../faults/fault-classes.ts';
import { firstBoot } from './boot.ts';
import { cleanEnd } from './cuts.ts';
import type { Lab } from './lab.ts';
import { lastRecovery } from './last-recovery.ts';
import { Memo } from './memo.ts';
import { isTrouble, nondeterministic, type Observation } from './observation.ts';
import { NO_FAULT } from './plan.ts';
import type { Stage } from './stage.ts';
import type { Trial } from './trial.ts';

/** The calls of a boot, with names numbered by first use, so that temporary names do not count. */
export function callsOf({ disk, start, marks }: Stage): string[] {
  const numbers = new Map<string, number>();
  const numbered = (path: string): number => numbers.get(path) ?? numbers.set(path, numbers.size).size - 1;
  const describe = (effect: Effect): string =>
    `${effect.call} ${numbered(effect.path)} ${effect.type === 'name' && effect.to ? numbered(effect.to) : ''}`;
  return [...disk.log.effects.slice(start).map(describe), ...marks.map(({ type, at }) => `${type} ${at}`)];
}

export function digestOf(text: string): string {
  return hash('sha256', text, 'hex').slice(0, 16);
}

/** Refuses a subject on which a verdict would mean nothing. */
export async function checkBaseline(trial: Trial, stage: Stage): Promise<void> {
  if (trial.lab.strict) await checkDeterminism(trial, stage);
  if (trial.observe) return;
  const verdict = await lastRecovery(trial, { stage, cut: cleanEnd(stage) }, NO_FAULT);
  if (typeof verdict === 'string') return;
  const { observation } = verdict;
  const mayCrash = trial.settings.faults.some(
    (aim) => (aim.fault === 'power' || aim.fault === 'kill') && !isAimed(aim),
  );
  // A wrong state after a clean end also shows after a crash there, and is reported as that.
  if (!isTrouble(observation) && mayCrash) return;
  throw new CannotCheck(
    `With no fault, on reopening after the last operation, ${told(observation)}`,
    'Make the scenario pass with no fault first. If the subject needs a clean shutdown, give the scenario a `close`.',
  );
}

async function checkDeterminism(trial: Trial, stage: Stage): Promise<void> {
  const again = await firstBoot(trial, NO_FAULT);
  const [one, other] = [stage.disk.log.effects, again.disk.log.effects];
  // A temporary name may be written into a file, so lengths count only where no name varies.
  const namesVary = one.some(({ path }, at) => path !== other[at]?.path);
  const lengthOf = (effect?: Effect): string =>
    effect?.type === 'write' && !namesVary ? ` (${effect.requested} bytes)` : '';
  const described = (run: Stage): string[] => callsOf(run).map((call, at) => call + lengthOf(run.disk.log.effects[at]));
  const [first, second] = [described(stage), described(again)];
  const place = Array.from({ length: Math.max(first.length, second.length) }).findIndex(
    (_, at) => first[at] !== second[at],
  );
  if (place >= 0) {
    const [a, b] = [stage, again]
      .map(({ disk }) => disk.log.effects[place])
      .map((it) => (it ? `${it.call} ${it.path}${lengthOf(it)}` : 'nothing'));
    throw nondeterministic(`two runs with no fault made different calls (call ${place + 1} was ${a}, then ${b})`);
  }
  const seen: Observation[] = [];
  const asked: number[] = [];
  for (const run of [stage, again]) {
    const watching = {
      ...trial,
      memo: new Memo(),
      count: { recoveries: 0 },
      observe: (_: number, it: Observation) => seen.push(it),
    };
    await lastRecovery(watching, { stage: run, cut: cleanEnd(run) }, NO_FAULT);
    asked.push(watching.memo.questions);
  }
  const [a, b] = seen as [Observation, Observation];
  if (isTrouble(a) ? !isTrouble(b) : isTrouble(b) || a.key !== b.key) {
    throw nondeterministic(`after two runs with no fault, first ${told(a)} and then ${told(b)}`);
  }
  if (!namesVary && !isTrouble(a) && asked[0] !== asked[1])
    throw nondeterministic('after two runs with no fault, `open` and `read` made different calls');
}

/** A subject that was seen to reach elsewhere must at least have its operations write here. */
export function hasWritten({ strict, machine }: Lab, { disk, marks }: Stage): boolean {
  return disk.log.effects.length > (strict && machine.caveats.size > 0 ? (marks[0]?.at ?? 0) : 0);
}

export function wroteNothing(): CannotCheck {
  return new CannotCheck(
    'The subject wrote nothing to the simulated disk.',
    'Have it store its data under `dir`. If it writes through an addon, a worker or a child process, set `native: true`.',
  );
}

function told(observation: Observation): string {
  return isTrouble(observation) ? observation.text : `read gave ${brief(observation.value)}`;
}

export function brief(value: unknown): string {
  return inspect(value, { depth: 4, breakLength: Infinity, maxArrayLength: 20, maxStringLength: 80 }).slice(0, 400);
}
