/** Holds the search, which skips orders that commute, against two that skip none. */
import assert from 'node:assert/strict';
import { withHarness } from '../../api/open-machine.ts';
import { settingsOf } from '../../api/options.ts';
import { loadSource } from '../../api/source.ts';
import { drawn, randomStream } from '../../base/random.ts';
import type { FaultClass } from '../../faults/fault-classes.ts';
import { PROFILES } from '../../faults/profiles.ts';
import type { Executor } from '../../histories/execute/executor.ts';
import { FaultModel } from '../../histories/execute/fault-model.ts';
import type { Harness } from '../../histories/execute/harness.ts';
import type { Failure } from '../../histories/execute/verdict.ts';
import { Budget, stopwatchFor } from '../../histories/search/budget.ts';
import { ALL_KEPT, ChoicePath } from '../../histories/search/choice-path.ts';
import { CutSearch } from '../../histories/search/cut-search.ts';
import { Partition } from '../../histories/search/partition.ts';
import { SeenPrefixes } from '../../histories/search/prefixes.ts';
import { DepthFirst } from '../../histories/search/strategies.ts';
import { WorkloadSearch } from '../../histories/search/workload-search.ts';
import { assumeValid } from '../../histories/validate/validate.ts';
import '../../index.ts';
import { collecting, contractOf, type Contract } from '../../model/contract.ts';
import { everyDisk, type Program } from './brute-force.ts';

export interface Shape {
  processes: number;
  programs: number;
  calls: number;
}

export async function withPrograms<Result>(work: (harness: Harness) => Promise<Result>): Promise<Result> {
  const source = await loadSource(new URL('programs.mjs', import.meta.url));
  return withHarness(source, settingsOf(source.scenario, {}), work);
}

function programsOf(seed: number, { programs, calls }: Shape): Program[] {
  const random = randomStream(seed, 'programs');
  const name = () => drawn(['a', 'a', 'b', 'c'], random);
  const open = () => ['open', name(), drawn(['w+', 'a+', 'r+', 'wx+'], random)];
  const any = () =>
    drawn(
      [open(), ['read'], ['read'], ['write'], ['flush'], ['list'], ['size', name()], ['unlink', name()]].concat([
        ['rename', name(), name()],
        ['link', name(), name()],
      ]),
      random,
    );
  return Array.from({ length: programs }, (_, at) => {
    const middle = Array.from({ length: calls - 2 }, any).toSpliced(Math.floor(random() * (calls - 1)), 0, open());
    return { name: 'PQRSTU'[at], calls: [...middle, random() < 0.8 ? ['write'] : any()] };
  });
}

function executorFor(harness: Harness, seed: number, shape: Shape, classes: FaultClass[], contract: Contract) {
  const operations = programsOf(seed, shape);
  const profile = seed % 2 ? PROFILES.posix : PROFILES.ext4;
  const model = new FaultModel({ faults: classes.map((fault) => ({ fault })), profile, depth: 1, seed });
  // The cache knows a follow-up by the workload's number.
  const workload = { number: ++workloads, operations, ids: [...operations.keys()] };
  return assumeValid(harness, workload, { model, contract, processes: shape.processes });
}

let workloads = 0;

/** Gives how many interleavings it ran. */
async function reduced(executor: Executor, onFailure?: (failure: Failure) => unknown): Promise<number> {
  const budget = new Budget({ states: 1e9 }, stopwatchFor(executor.harness.machine.traits, undefined));
  const search = new WorkloadSearch(executor, budget, (failure) => (onFailure?.(failure), 'unwanted'));
  await search.systematic();
  assert(search.isComplete);
  return budget.coverage.interleavings!.count;
}

/** Makes every move that the machine offers, in every order. */
async function unreduced(executor: Executor, onFailure?: (failure: Failure) => unknown): Promise<number> {
  const prefixes = new SeenPrefixes();
  let path: ChoicePath | undefined = new ChoicePath(ALL_KEPT);
  const paths = new DepthFirst(path, ({ picks }) => picks.length);
  let count = 0;
  for (; path; path = paths.next(), count++) {
    const trace = await executor.firstBoot(path);
    const cuts = new CutSearch(
      executor,
      trace,
      { cuts: prefixes.unseen(trace, executor.cutsOf(trace)), rank: [] },
      Partition.WHOLE,
    );
    while (!cuts.isDone) {
      const { verdict } = await cuts.visit();
      if (verdict.type === 'failed') onFailure?.(verdict);
    }
  }
  return count;
}

function gathering(into: Set<string>, withAcknowledged = false): Contract {
  return collecting(contractOf('durable'), (acknowledged, seen) =>
    into.add(`${withAcknowledged ? `${acknowledged} ` : ''}${'value' in seen ? String(seen.value) : seen.text}`),
  );
}

/** The disks with no fault, and those after a kill, are the ones that the independent enumerator finds. */
export async function holdAgainstEnumerator(harness: Harness, seed: number, shape: Shape): Promise<number> {
  const { final, passing } = everyDisk(programsOf(seed, shape), shape.processes);
  for (const [classes, expected] of [
    [[], final],
    [['kill'], passing],
  ] as [FaultClass[], Set<string>][]) {
    const disks = new Set<string>();
    await reduced(executorFor(harness, seed, shape, classes, gathering(disks)));
    assert.deepEqual(disks, expected, `seed ${seed}, faults [${classes.join()}]`);
  }
  return final.size;
}

/** Under these faults, the same states show and the same ones are wrong. Gives the interleavings that each side ran. */
export async function holdAgainstEveryMove(harness: Harness, seed: number, shape: Shape, classes: FaultClass[]) {
  const sides = [];
  for (const search of [reduced, unreduced]) {
    const [states, wrong] = [new Set<string>(), new Set<string>()];
    const count = await search(executorFor(harness, seed, shape, classes, gathering(states, true)));
    await search(executorFor(harness, seed, shape, classes, contractOf('durable')), ({ observation, followUp }) =>
      wrong.add(followUp ? '' : 'key' in observation ? observation.key : observation.text),
    );
    wrong.delete('');
    sides.push({ count, found: { states, wrong } });
  }
  assert.deepEqual(sides[0].found, sides[1].found, `seed ${seed}, faults [${classes.join()}]`);
  return { reduced: sides[0].count, unreduced: sides[1].count, wrong: sides[0].found.wrong.size };
}
