import { storeWithOperations } from './generated.ts';
import type { StoreScenario } from './subject.ts';

/** A share of the long sweeps that fits in a few seconds: every fault class, and crashes during recovery. */
const sample: StoreScenario = {
  ...storeWithOperations(6),
  name: 'store-sample',
  faults: ['power', 'kill', 'enospc', 'eio', 'lost-flush', 'corrupt'],
  search: 'random',
  depth: 2,
  runs: 5,
  states: 100,
};

export default sample;
