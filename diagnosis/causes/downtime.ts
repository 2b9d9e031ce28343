/** The causes that lie in how long the process was down. The experiment is the same history with another wait. */
import { DEFAULT_DOWNTIME, writtenDowntime } from '../../faults/schedule.ts';
import { scheduleOf } from '../../histories/execute/verdict.ts';
import { damaged, damageOf } from '../experiments/damage.ts';
import type { Lab } from '../experiments/lab.ts';
import { watch } from '../experiments/watch-recovery.ts';
import { the, type Explanation } from './explanation.ts';

const MOST_REPAIRS_TRIED = 20;
const SOONER = [
  { seconds: DEFAULT_DOWNTIME, passes: 'It passes if the restart comes within a minute.' },
  { seconds: 0, passes: 'It passes if the restart comes at once.' },
] as const;

export async function lateRestart(lab: Lab): Promise<Explanation | undefined> {
  for (const { seconds, passes } of SOONER)
    if (seconds < downtimeOf(lab) && (await passesAfter(lab, seconds))) return harmOfWaiting(lab, seconds, passes);
  return undefined;
}

/** A restart that is too quick only brings a mistake out, as a lock that has not lapsed yet. So this adds to its cause. */
export async function withQuickRestart(lab: Lab, found: Explanation): Promise<Explanation> {
  if (!isQuickRestart(lab) || !(await passesAfter(lab, DEFAULT_DOWNTIME))) return found;
  const text = 'It takes a quick restart: after a minute, it passes.';
  const lapses = found.pattern === 'leftover file' && lab.history.failure.kind === 'unrecoverable';
  return { ...found, text: found.text ? `${found.text} ${text}` : text, ...(lapses && { remedy: 'wait it out' }) };
}

async function harmOfWaiting(lab: Lab, seconds: number, passes: string): Promise<Explanation> {
  const ofCopies = lab.history.failure.kind === 'duplicated' ? 'store it once' : undefined;
  const left = damaged(lab.upTo(lab.stop), damageOf(lab, lab.stop));
  const { repairs } = await watch(lab, lab.diskOf(left));
  for (const [made, effect] of repairs.slice(0, MOST_REPAIRS_TRIED).entries()) {
    const found = await lab.failureIf({ downtime: writtenDowntime(seconds) }, [...left, ...repairs.slice(0, made + 1)]);
    if (!found) continue;
    const text = `${passes} After the longer wait, recovery makes ${the(lab, effect)}, and with that the data is wrong.`;
    return { pattern: 'late restart', effect, text, remedy: ofCopies ?? 'keep what is old' };
  }
  return {
    pattern: 'late restart',
    effect: undefined,
    text: `${passes} So what the subject does goes by the clock.`,
    remedy: ofCopies,
  };
}

async function passesAfter({ history: { executor, failure }, budget }: Lab, seconds: number): Promise<boolean> {
  const { machine } = executor.harness;
  // Under strace the clock is real.
  if (!machine.traits.deterministic || machine.hasShownTime?.() === false) return false;
  // After another wait, the choices of a later boot may fall elsewhere, and then a pass says nothing.
  const boots = scheduleOf(failure);
  const hasLaterChoices = boots.slice(1).some(({ fault, turn, signal }) => fault ?? turn ?? signal);
  if (hasLaterChoices || !(await budget.allowsMore())) return false;
  const schedule = boots.map((boot) => ({
    ...boot,
    ending: boot.ending && { ...boot.ending, downtime: writtenDowntime(seconds) },
  }));
  const found = await executor.with({ model: executor.model.with({ downtimes: [seconds] }) }).failureOf(schedule);
  return found === undefined;
}

export function isQuickRestart(lab: Lab): boolean {
  return downtimeOf(lab) < DEFAULT_DOWNTIME;
}

function downtimeOf({ history }: Lab): number {
  return history.failure.crash.cut.downtime ?? DEFAULT_DOWNTIME;
}
