// From checked options to what the search takes.
import { showsSymptom } from '../diagnosis/symptoms.ts';
import { FaultModel } from '../histories/execute/fault-model.ts';
import { Partition } from '../histories/search/partition.ts';
import type { Goal, SearchPlan } from '../histories/search/search.ts';
import { contractOf } from '../model/contract.ts';
import type { Settings } from './options.ts';

export function goalOf({ faults, fs, depth = 1, seed, downtime, promise, symptom }: Settings): Goal {
  return {
    model: new FaultModel({ faults, profile: fs, depth, seed, downtimes: downtime }),
    contract: contractOf(promise),
    isWanted: (failure) => showsSymptom(failure, symptom),
  };
}

export function planOf(settings: Settings): SearchPlan {
  const { budget, states, recoveries, first, baseline, search, signal, runs, shard, onProgress } = settings;
  const isRandom = search === 'random';
  return {
    ...goalOf(settings),
    runs,
    triesSecondCrashes: !isRandom && [settings.depth, states, recoveries].every((it) => it === undefined),
    limits: { seconds: budget, states, recoveries, first, seeksEveryCause: baseline !== undefined, isRandom, signal },
    partition: shard ? new Partition(shard.index, shard.count) : Partition.WHOLE,
    onProgress:
      onProgress && ((done) => onProgress({ states: done.states, recoveries: done.recoveries, failing: done.failing })),
  };
}
