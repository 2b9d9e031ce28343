import { rulesOf, type Rules } from '../../faults/profiles.ts';
import { Expectations, fromModel } from '../../model/expectations.ts';
import type { Sequence } from '../../model/sequence.ts';
import type { Settings } from '../input/settings.ts';
import type { Workload } from '../input/workload.ts';
import type { Lab } from './lab.ts';
import type { Memo } from './memo.ts';
import type { Observation } from './observation.ts';
import type { Patch } from './patch.ts';
import { learn, outlook } from './learn.ts';

/** One workload under one set of options: all that running its histories needs. */
export interface Trial {
  readonly lab: Lab;
  readonly workload: Workload;
  readonly settings: Settings;
  readonly rules: Rules;
  readonly expectations: Expectations;
  readonly memo: Memo;
  /** How often `open` and `read` really ran after a crash. */
  readonly count: { recoveries: number };
  /** Whether effects record the subject's file and line. */
  readonly sites?: boolean;
  readonly patch?: Patch | undefined;
  /** Set to collect what recoveries show, instead of judging them. */
  readonly observe?: ((acknowledged: number, observation: Observation) => void) | undefined;
}

export function trialOf(lab: Lab, workload: Workload, settings: Settings): Trial {
  const { model } = lab.source.scenario;
  const derive = model ? fromModel(model, workload.operations) : (sequence: Sequence) => learn(lab, workload, sequence);
  const rules = rulesOf(settings.profile);
  return {
    lab,
    workload,
    settings,
    rules,
    expectations: new Expectations(derive, model ? undefined : (sequence) => outlook(lab, workload, sequence)),
    memo: lab.memo,
    count: { recoveries: 0 },
  };
}

export function withSettings(trial: Trial, changes: Partial<Settings>): Trial {
  const settings = { ...trial.settings, ...changes };
  return { ...trial, settings, rules: rulesOf(settings.profile), count: { recoveries: 0 } };
}
