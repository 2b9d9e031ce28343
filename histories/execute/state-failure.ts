import type { CrashView } from '../../faults/crash/crash-view.ts';
import type { Observation } from '../../model/observation.ts';
import type { Oracle } from '../../model/oracle.ts';
import type { CrashState } from './crash-state.ts';
import type { Judge } from './judge.ts';
import type { Failure } from './verdict.ts';

/** The failure of a last recovery, or of its follow-up on `view`. */
export async function failureIn(
  state: CrashState,
  judge: Judge,
  oracle: Oracle,
  observation: Observation,
  view: CrashView = state.view,
  followUp?: readonly number[],
): Promise<Failure> {
  await state.releaseMachine();
  const kind = await judge.kindOf(oracle, observation);
  const lastBoot = state.noted.schedule;
  return { type: 'failed', kind, crash: state.crash, view, followUp, observation, oracle, lastBoot };
}
