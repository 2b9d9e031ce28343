/**
 * Goes through the first boots of a group of processes, by fewest departures from the plain order, as CHESS does with
 * preemptions. Two things keep the orders few, and neither loses a state:
 *
 * - A move is made only once from each state of the group, however that was reached.
 * - A move is put off for as long as no conflict between the processes is known to make it matter (detours.ts).
 */
import { present } from '../../base/invariant.ts';
import type { Move } from '../../faults/group.ts';
import { withoutTrailingZeros } from '../execute/chooser.ts';
import type { FaultModel } from '../execute/fault-model.ts';
import type { Cut, Prefix, Trace } from '../execute/trace.ts';
import { ALL_KEPT, ChoicePath } from './choice-path.ts';
import { conditionToKill, conditionToSwitch, holds, type Condition } from './detours.ts';
import { Conflicts, GroupState } from './group-states.ts';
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
  readonly run: Pick<ChoicePath, 'picks' | 'arities'> & { readonly departures: number };
  readonly place: number;
  readonly pick: number;
  /** The state and the move that it makes there. */
  readonly edge: string;
}

export class Interleavings {
  visits = 0;
  readonly #conflicts: Conflicts;
  readonly #isEveryKillCut: boolean;
  readonly #random: () => number;
  readonly #numbers = new Map<string, number>();
  readonly #taken = new Set<string>();
  /** By their departures, and each level from `next` on. */
  readonly #levels: { branches: (Branch | undefined)[]; next: number }[] = [];
  #putOff: { readonly branch: Branch; readonly condition: Condition }[] = [];
  #conflictsSeen = 0;
  #waiting = 0;
  #upcoming: TurnPath | undefined = new TurnPath(ALL_KEPT);
  #departures = 0;
  #mostDepartures = 0;
  /** The departures of the first run whose branches did not fit. */
  #overflowedAt = Infinity;

  constructor(model: FaultModel, random: () => number) {
    this.#conflicts = new Conflicts(model);
    this.#isEveryKillCut = model.hasAnyUnaimed(['kill']);
    this.#random = random;
  }

  get isDone(): boolean {
    return this.#upcoming === undefined;
  }

  get path(): ChoicePath {
    return present(this.#upcoming, 'a search that is not done has a path');
  }

  get switches(): number {
    return this.isDone ? this.#mostDepartures : Math.min(this.#departures - 1, this.#overflowedAt);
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
    const { picks, arities, prefix, ends } = path;
    const run = { picks, arities, departures: this.#departures };

    for (const [at, turn] of turns.entries()) {
      // A turn's choices are who gets it, if several could, and then those about its call.
      const [begin, end] = [ends[at - 1] ?? 0, present(ends[at], 'each turn has an end')];
      const first = turn.options.length > 1 ? begin + 1 : begin;
      const choices = choicesOf(turn, picks.slice(first, end));
      // Up to the end of its prefix, a run only follows the one that it branches from.
      const key = end >= prefix.length ? state.key : '';
      if (begin >= prefix.length) {
        for (const [pick, move] of turn.options.entries()) {
          if (pick === 0) continue;
          const condition = move.kills
            ? conditionToKill(move, this.#isEveryKillCut)
            : conditionToSwitch(turns, footprints, at);
          this.#offer({ run, place: begin, pick, edge: `${key} ${choicesOf(move, [])}` }, condition);
        }
        if (this.#taken.has(`${key} ${choices}`)) return turns[at - 1] ?? { effects: start, marks: 0 };
      }
      if (end >= prefix.length) this.#taken.add(`${key} ${choices}`);
      for (let place = Math.max(first, prefix.length); place < end; place++) {
        for (let pick = 1; pick < (arities[place] ?? 0); pick++)
          this.#enqueue({ run, place, pick, edge: `${key} ${choicesOf(turn, [...picks.slice(first, place), pick])}` });
      }
      state.advance(present(footprints[at], 'each turn has a footprint'), choices);
    }
    return undefined;
  }

  #offer(branch: Branch, condition: Condition): void {
    if (this.#taken.has(branch.edge)) return;
    if (holds(condition, this.#conflicts)) this.#enqueue(branch);
    else this.#putOff.push({ branch, condition });
  }

  #enqueue(branch: Branch): void {
    (this.#levels[branch.run.departures + 1] ??= { branches: [], next: 0 }).branches.push(branch);
    this.#waiting++;
  }

  #nextPath(): TurnPath | undefined {
    let branch = this.#takeBranch(this.#departures);
    if (!branch) {
      this.#takeUpPutOff();
      branch = this.#takeBranch(Infinity);
    }
    if (!branch) return this.#overflowedAt < Infinity ? new TurnPath(sampling(this.#random)) : undefined;
    const { run, place, pick } = branch;
    this.#departures = run.departures + 1;
    this.#mostDepartures = Math.max(this.#mostDepartures, this.#departures);
    return new TurnPath(ALL_KEPT, [...run.picks.slice(0, place), pick], run.arities);
  }

  #takeUpPutOff(): void {
    if (this.#conflictsSeen === this.#conflicts.version) return;
    this.#conflictsSeen = this.#conflicts.version;
    for (const { branch, condition } of this.#putOff.splice(0)) this.#offer(branch, condition);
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
  return `${kills ? 'kill' : 'run'} ${process} ${withoutTrailingZeros(picks).join()}`;
}
