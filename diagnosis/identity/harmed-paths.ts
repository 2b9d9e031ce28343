/**
 * An id folds `data1` and `data2` together, and some ids name no file at all. So a baseline also holds the files that a
 * finding harms. They go by the name under which they last: a temporary file by the one that it becomes, and a name that
 * counts up, or holds a pid, by its shape.
 */
import { isSubset } from '../../base/lists.ts';
import { nameOf, type Effect } from '../../faults/disk/effects.ts';
import { textOfName, walk } from '../../faults/disk/tree.ts';
import type { Executor } from '../../histories/execute/executor.ts';
import { lossesOf } from '../../histories/execute/losses.ts';
import { diskAfter, withBoot } from '../../histories/execute/running-boot.ts';
import { crashesUpTo, type Trace } from '../../histories/execute/trace.ts';
import type { Failure } from '../../histories/execute/verdict.ts';
import { idAt, isGenerated, placesOf, type Workload } from '../../histories/execute/workload.ts';
import type { Budget } from '../../histories/search/budget.ts';
import { find } from '../../histories/search/find.ts';
import { isWithin, signatureOf } from '../../histories/search/signature.ts';
import { neededModel, type FailingHistory } from '../../histories/shrink/shrink.ts';

const STATES_TO_SEARCH = 2000;

export class HarmedPaths {
  readonly #whole: Executor;
  readonly #plain: Trace;
  /** What each path that lasts is known by. */
  readonly #names: ReadonlyMap<string, string>;

  private constructor(whole: Executor, plain: Trace, names: ReadonlyMap<string, string>) {
    this.#whole = whole;
    this.#plain = plain;
    this.#names = names;
  }

  static async in(whole: Executor): Promise<HarmedPaths> {
    const { scenario, prepared, shapes } = whole.harness;
    const plain = await whole.with({ concurrency: 1, processes: 1 }).firstBoot();
    const given = new Set(prepared.log.effects.map(nameOf));
    const lasting = Array.from(walk(plain.disk), ({ path }) => textOfName(path));
    const isInDoubt = (path: string): boolean => !given.has(path) && shapes.of(path) !== path;
    const again = lasting.some(isInDoubt) ? await pathsOfSecondRun(whole, plain) : new Set();
    const opened = new Set(plain.disk.log.effects.slice(0, plain.marks[0]?.at).map(nameOf));
    // Another seed draws other keys.
    const steady = lasting.filter((path) => !isGenerated(scenario) || given.has(path) || opened.has(path));
    const names = steady.map((path) => [path, isInDoubt(path) && !again.has(path) ? shapes.of(path) : path] as const);
    return new HarmedPaths(whole, plain, new Map(names));
  }

  /** The files of the calls that a history lost or that failed in it, or else of the last before the crash. */
  of(failure: Failure, workload: Workload): string[] {
    const traces = [
      ...crashesUpTo(failure.crash).map(({ trace }) => trace),
      ...(failure.within ? [failure.within] : []),
    ];
    const struck = traces.flatMap(({ disk, injected }) => (injected && disk.log.effects[injected.at]) ?? []);
    const hit = [...lossesOf(failure).map(({ effect }) => effect), ...struck];
    const { trace, cut } = failure.crash;
    const effects = hit.length > 0 ? hit : trace.disk.log.effects.slice(Math.max(0, cut.effects - 1), cut.effects);
    const paths = effects.flatMap((effect) => this.#lastingName(effect, operationOf(effect, traces, workload)) ?? []);
    return [...new Set(paths)].sort();
  }

  /** The search keeps one history for all that look alike, so this looks for the files of the others. */
  async ofAllLike(history: FailingHistory, budget: Budget): Promise<string[]> {
    const { harness, workload } = this.#whole;
    const signature = signatureOf(harness, history.failure);
    const own = this.of(history.failure, history.executor.workload);
    if (own.length === 0 || isSubset([...this.#names.values()], own)) return own;
    let least = [own];
    const note = (failure: Failure): false => {
      const other = signatureOf(harness, failure);
      if (failure.kind !== history.failure.kind || !isWithin(other, signature) || !isWithin(signature, other))
        return false;
      // Whatever else a history lost was not needed.
      const paths = this.of(failure, workload);
      if (paths.length > 0 && !least.some((known) => isSubset(known, paths)))
        least = [...least.filter((known) => !isSubset(paths, known)), paths];
      return false;
    };
    await find(this.#whole.with({ model: neededModel(history) }), note, STATES_TO_SEARCH, budget);
    return [...new Set([...own, ...least.flat()])].sort();
  }

  /** Follows the call's file through the renames of the same operation, as it runs with no fault. */
  #lastingName(effect: Effect, id: number | undefined): string | undefined {
    const { workload, harness } = this.#whole;
    const { marks, disk } = this.#plain;
    const began = marks.find((it) => it.type === 'began' && idAt(workload, it.operation) === id);
    let path = nameOf(effect);
    if (this.#names.has(path)) return this.#names.get(path);
    const later = disk.log.effects.slice(began?.at ?? 0);
    const twin =
      later.find((it) => nameOf(it) === path) ??
      later.find((it) => harness.shapes.of(nameOf(it)) === harness.shapes.of(path));
    if (!twin) return undefined;
    path = nameOf(twin);
    for (const next of later.slice(later.indexOf(twin))) {
      if (this.#names.has(path)) break;
      if (next.type === 'name' && next.path === path && next.to !== undefined) path = next.to;
    }
    return this.#names.get(path);
  }
}

/** The id of the operation that began last before the effect. */
function operationOf(effect: Effect, traces: readonly Trace[], workload: Workload): number | undefined {
  for (const { disk, marks } of traces) {
    const at = disk.log.effects.indexOf(effect);
    if (at < 0) continue;
    const began = marks.findLast((it) => it.type === 'began' && it.at <= at);
    return began?.type === 'began' ? idAt(workload, began.operation) : undefined;
  }
  return undefined;
}

/** The same operations once more, after a restart. Counters have moved on by then, and the pid and the clock are others. */
function pathsOfSecondRun({ harness, workload }: Executor, plain: Trace): Promise<Set<string>> {
  const disk = diskAfter(plain.disk, 2);
  return withBoot(harness.machine, { disk, number: 2, isAfterFault: () => true }, async (boot) => {
    if (!(await boot.open())) await boot.apply(workload, placesOf(workload));
    await boot.close();
    const changes = disk.log.effects.filter((it) => it.type === 'write' || (it.type === 'name' && it.added));
    return new Set(changes.map(nameOf));
  });
}
