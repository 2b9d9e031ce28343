/**
 * Goes through the first boots of a group of processes, by fewest departures from the plain order, as CHESS does with
 * preemptions. Two things keep the orders few, and neither loses a state:
 *
 * - A move is made only once from each state of the group, however that was reached.
 * - Nobody goes ahead of a turn that conflicts with no other process. Conflicts are learned as the runs show them, so
 *   such a branch is only put off, and is taken up if that turn comes to have one.
 */
import { present } from '../../base/invariant.ts';
import type { Move } from '../../faults/group.ts';
import { withoutTrailingZeros } from '../execute/chooser.ts';
import type { FaultModel } from '../execute/fault-model.ts';
import type { Cut, Prefix, Trace } from '../execute/trace.ts';
import { ALL_KEPT, ChoicePath } from './choice-path.ts';
import { Conflicts, GroupState, type Footprint } from './group-states.ts';
import { sampling } from './strategies.ts';

/** Past this many moves and branches, no more are remembered, and the search ends in random orders. */
const MOST_REMEMBERED = 1_000_000;

/** A path that knows in which turn it made each choice. */
class TurnPath extends ChoicePath {
  readonly ends: number[] = [];

  turnEnded(): void {
    this.ends.push(this.picks.length);
  }
}

/** A run that has not been made: an earlier one up to a choice, and another pick there. */
interface Branch {
  readonly from: Pick<ChoicePath, 'picks' | 'arities'>;
  readonly place: number;
  readonly pick: number;
  readonly departures: number;
  /** The state and the move that it makes there. */
  readonly edge: string;
}

interface PutOff {
  readonly branches: readonly Branch[];
  /** The turns that they would go ahead of. */
  readonly turns: readonly Footprint[];
}

export class Interleavings {
  visits = 0;
  readonly #conflicts: Conflicts;
  readonly #random: () => number;
  readonly #numbers = new Map<string, number>();
  readonly #taken = new Set<string>();
  /** By their departures, and each level from `next` on. */
  readonly #levels: { branches: (Branch | undefined)[]; next: number }[] = [];
  #putOff: PutOff[] = [];
  #conflictsSeen = 0;
  #waiting = 0;
  #upcoming: TurnPath | undefined = new TurnPath(ALL_KEPT);
  #departures = 0;
  /** The departures of the first run whose branches did not fit. */
  #overflowedAt = Infinity;

  constructor(model: FaultModel, random: () => number) {
    this.#conflicts = new Conflicts(model);
    this.#random = random;
  }

  get isDone(): boolean {
    return this.#upcoming === undefined;
  }

  get path(): ChoicePath {
    return present(this.#upcoming, 'a search that is not done has a path');
  }

  get switches(): number {
    return this.isDone ? this.#departures : Math.min(this.#departures - 1, this.#overflowedAt);
  }

  isHopeless(reach: number): boolean {
    return this.#waiting > reach;
  }

  finish(trace: Trace, cutsOf: () => Cut[]): Cut[] {
    this.visits++;
    const joined = this.#follow(trace, present(this.#upcoming, 'a path has run'));
    this.#upcoming = this.#nextPath();
    const cuts = cutsOf();
    if (!joined) return cuts;
    return cuts.filter(
      ({ crash, effects, marks }) => crash !== 'none' && effects <= joined.effects && marks <= joined.marks,
    );
  }

  /** Notes the branches of a run. Gives the point from which on it only repeats an earlier one, if there is one. */
  #follow({ interleaving, disk, start }: Trace, path: TurnPath): Prefix | undefined {
    const { turns } = present(interleaving, 'a group has turns');
    const footprints = turns.map((turn, at) =>
      this.#conflicts.of(turn, disk.log.effects.slice(turns[at - 1]?.effects ?? start, turn.effects)),
    );
    if (this.#taken.size + this.#waiting + this.#putOff.length > MOST_REMEMBERED) {
      this.#overflowedAt = Math.min(this.#overflowedAt, this.#departures);
      return undefined;
    }
    const state = new GroupState(this.#numbers);
    const from = { picks: path.picks, arities: path.arities };
    const branch = (place: number, pick: number, edge: string): Branch => {
      return { from, place, pick, edge, departures: this.#departures + 1 };
    };

    for (const [at, turn] of turns.entries()) {
      const begin = path.ends[at - 1] ?? 0;
      const [first, end] = [begin + Number(turn.options.length > 1), present(path.ends[at], 'each turn has an end')];
      const choices = choicesOf(turn, path.picks.slice(first, end));
      if (end >= path.prefix.length) {
        const { key } = state;
        if (first > begin && begin >= path.prefix.length) {
          const others = turn.options.map((move, pick) => branch(begin, pick, `${key} ${choicesOf(move, [])}`));
          // A kill is offered only now, so it cannot be put off.
          const kills = others.filter(({ pick }) => turn.options[pick]?.kills);
          let next = at + 1;
          while (turns[next]?.options.length === 1) next++;
          this.#offer({ branches: others.slice(1, others.length - kills.length), turns: footprints.slice(at, next) });
          this.#enqueue(kills);
        }
        const edge = `${key} ${choices}`;
        if (begin >= path.prefix.length && this.#taken.has(edge)) return turns[at - 1] ?? { effects: start, marks: 0 };
        this.#taken.add(edge);
        for (let place = Math.max(first, path.prefix.length); place < end; place++) {
          for (let pick = 1; pick < (path.arities[place] ?? 0); pick++)
            this.#enqueue([
              branch(place, pick, `${key} ${choicesOf(turn, [...path.picks.slice(first, place), pick])}`),
            ]);
        }
      }
      state.advance(present(footprints[at], 'each turn has a footprint'), choices);
    }
    return undefined;
  }

  #offer(putOff: PutOff): void {
    if (putOff.turns.some((turn) => this.#conflicts.involve(turn))) this.#enqueue(putOff.branches);
    else if (putOff.branches.length > 0) this.#putOff.push(putOff);
  }

  #enqueue(branches: readonly Branch[]): void {
    for (const branch of branches) {
      if (this.#taken.has(branch.edge)) continue;
      (this.#levels[branch.departures] ??= { branches: [], next: 0 }).branches.push(branch);
      this.#waiting++;
    }
  }

  #nextPath(): TurnPath | undefined {
    const isLevelOver = !this.#levels.some((level, at) => at <= this.#departures && level.next < level.branches.length);
    let branch = isLevelOver ? undefined : this.#takeBranch(this.#departures);
    if (!branch) {
      this.#takeUpPutOff();
      branch = this.#takeBranch(Infinity);
    }
    if (!branch) return this.#overflowedAt < Infinity ? new TurnPath(sampling(this.#random)) : undefined;
    const { from, place, pick } = branch;
    this.#departures = branch.departures;
    return new TurnPath(ALL_KEPT, [...from.picks.slice(0, place), pick], from.arities);
  }

  #takeUpPutOff(): void {
    if (this.#conflictsSeen === this.#conflicts.version) return;
    this.#conflictsSeen = this.#conflicts.version;
    for (const putOff of this.#putOff.splice(0)) this.#offer(putOff);
  }

  #takeBranch(mostDepartures: number): Branch | undefined {
    for (const [departures, level] of this.#levels.entries()) {
      while (level && departures <= mostDepartures && level.next < level.branches.length) {
        const branch = level.branches[level.next];
        level.branches[level.next++] = undefined;
        this.#waiting--;
        if (branch && !this.#taken.has(branch.edge)) return branch;
      }
    }
    return undefined;
  }
}

function choicesOf({ process, kills }: Move, picks: readonly number[]): string {
  return `${kills ? 'kill' : 'run'} ${process} ${withoutTrailingZeros(picks)?.join() ?? ''}`;
}
