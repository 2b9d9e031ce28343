// The verdict on a design at depth 1, by brute force: every order, every fault at every call, a crash in every state, and
// every disk that it can leave. It shares no code with the engine, and never runs the scenario.
import { after, OLD, operationsOf, type Design } from './designs.ts';
import { diskOf, treesOf, type Tree } from './reference-disk.ts';
import { movesFrom, type Freedoms, type State } from './reference-process.ts';

const MOST_STATES = 20_000;
const PLAIN: Freedoms = { faults: [], isPlain: true };

export class TooMany extends Error {}

export type Verdict = 'pass' | 'fail' | 'refused';

const has = (sets: string[][], items: string[] | undefined) => sets.some((set) => set.join() === items?.join());

/** What `open` gives, or nothing if it throws. */
function loaded(design: Design, tree: Tree, unreadable?: string): string[] | undefined {
  for (const name of design.copies) {
    if (name === unreadable && !design.hidesReadErrors) return undefined;
    try {
      if (name !== unreadable) return JSON.parse(tree[name]!);
    } catch {}
  }
  return design.startsEmpty ? [] : undefined;
}

/** A process that has opened. The caller believes in what a start with no error shows. */
function started(design: Design, tree: Tree, left: string[]): State {
  const items = loaded(design, tree)!;
  const flags = { hasMetError: false, wasTold: false, hasUntoldError: false };
  const timers = { debounce: false, hourly: design.savesHourly };
  return {
    disk: diskOf(tree),
    items,
    left,
    phase: 'open',
    saves: [],
    timers,
    possible: [items],
    revocable: [],
    ...flags,
  };
}

/** The same, where `open` could not read a copy that it wanted, and went on. */
function misread(design: Design, tree: Tree, left: string[]): State[] {
  if (!design.faults.includes('eio')) return [];
  const wanted = design.copies.findIndex((name) => loaded({ ...design, copies: [name], startsEmpty: false }, tree));
  const items = loaded(design, tree, design.copies[wanted]);
  return items ? [{ ...started(design, tree, left), items, hasMetError: true }] : [];
}

function* statesFrom(design: Design, starts: State[], freedoms: Freedoms): Generator<State> {
  const seen = new Set<string>();
  for (let state = starts.pop(); state; state = starts.pop()) {
    const key = JSON.stringify(state);
    if (seen.has(key)) continue;
    if (seen.add(key).size > MOST_STATES) throw new TooMany();
    yield state;
    if (state.phase !== 'gone') starts.push(...movesFrom(design, state, freedoms));
  }
}

function allowedAfterCrash({ possible, revocable, inFlight }: State): string[][] {
  return [...revocable, ...possible, ...(inFlight ? possible.map((items) => after(items, inFlight)) : [])];
}

/** A clean exit keeps everything. After an I/O error that holds only if `close` returned and nobody was told of it. */
function allowedAfterExit(design: Design, state: State): string[][] {
  const hasClose = design.savesAtEnd === 'in close' || design.closeExits;
  const isClean = !state.hasMetError || (hasClose && !state.wasTold && !state.hasUntoldError);
  return isClean && !state.closeThrew ? state.possible : allowedAfterCrash(state);
}

function plainEnd(design: Design, tree: Tree, operations: string[]): State {
  return [...statesFrom(design, [started(design, tree, operations)], PLAIN)].at(-1)!;
}

class Search {
  readonly #design: Design;
  readonly #judged = new Set<string>();

  constructor(design: Design) {
    this.#design = design;
  }

  isSound(tree: Tree): boolean {
    const design = this.#design;
    const operations = operationsOf(design);
    const starts = [started(design, tree, operations), ...misread(design, tree, operations)];
    for (const state of statesFrom(design, starts, { faults: design.faults, isPlain: false })) {
      if (state.closeThrew && !state.hasMetError) return false;
      const mayMisread = !state.hasMetError && !state.inFlight;
      const crashed = allowedAfterCrash(state);
      const isRight =
        (state.phase !== 'gone' || this.#recovers(state, false, allowedAfterExit(design, state), mayMisread)) &&
        (!design.faults.includes('kill') || this.#recovers(state, false, crashed, mayMisread)) &&
        (!design.faults.includes('power') || this.#recovers(state, true, crashed, false));
      if (!isRight) return false;
    }
    return true;
  }

  #recovers({ disk }: State, losesPower: boolean, allowed: string[][], mayMisread: boolean): boolean {
    const isNew = (what: object) => {
      const key = JSON.stringify([what, losesPower, allowed, mayMisread]);
      return this.#judged.size < this.#judged.add(key).size;
    };
    return (isNew(disk) ? treesOf(disk, losesPower) : []).filter(isNew).every((tree) => {
      const items = loaded(this.#design, tree);
      if (!has(allowed, items)) return false;
      const lacking = operationsOf(this.#design).filter((operation) => !items!.includes(operation));
      const next = lacking.filter((operation) => operation !== 'flush').slice(0, 1);
      return (
        this.#goesOn(tree, [], allowed) &&
        this.#goesOn(tree, next) &&
        (!mayMisread || this.#bearsErrors(tree, next, allowed))
      );
    });
  }

  /** Whether these operations, a close and a restart work with no fault. */
  #goesOn(tree: Tree, operations: string[], allowed?: string[][]): boolean {
    if (operations.length === 0 && !allowed) return true;
    const { disk, wasTold, possible } = plainEnd(this.#design, tree, operations);
    return !wasTold && has(allowed ?? possible, loaded(this.#design, treesOf(disk, false)[0]!));
  }

  /** The start after an end between two operations meets `eio` too. If it misreads, an operation follows. */
  #bearsErrors(tree: Tree, next: string[], allowed: string[][]): boolean {
    const design = this.#design;
    if (!design.faults.includes('eio')) return true;
    const starts = [started(design, tree, []), ...misread(design, tree, next)];
    return [...statesFrom(design, starts, { faults: ['eio'], isPlain: true })].every((state) => {
      if (state.phase !== 'gone') return true;
      // Reading acknowledges nothing. While the operation can be taken back, so can all that the first end left open.
      const own = allowedAfterExit(design, state);
      const earlier = allowed.flatMap((items) => [items, next.reduce(after, items)]);
      const sets = has(own, loaded(design, tree)) ? [...own, ...earlier] : own;
      return treesOf(state.disk, false).every((left) =>
        this.#recovers({ ...state, disk: diskOf(left) }, false, sets, false),
      );
    });
  }
}

export function verdictOn(design: Design): Verdict {
  const tree = Object.fromEntries(design.copies.map((name) => [name, JSON.stringify(OLD)]));
  if (plainEnd(design, tree, operationsOf(design)).wasTold) return 'refused';
  return new Search(design).isSound(tree) ? 'pass' : 'fail';
}
