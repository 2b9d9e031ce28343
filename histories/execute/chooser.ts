/**
 * Whatever real life may decide, the chooser decides. Running a history asks it about every cut, fault, order and
 * survivor, and 0 is always the mildest answer. Search, sampling, replay and shrinking differ only in their chooser.
 */
import { mildest, type Choose, type Topic } from '../../faults/choose.ts';
import type { IoFault } from '../../faults/io/io-faults.ts';
import { CHOICE_LISTS, isExit, type BootSchedule, type ChoiceList } from '../../faults/schedule.ts';
import type { Ending, Position, Schedule } from '../../faults/schedule.ts';

export interface Chooser {
  /** Set if it makes one given history, which is then run even where a search would see no need. */
  readonly isWrittenDown?: true;
  /** What survives a crash, and which call completes next. */
  readonly choose: Choose;
  /** Like `choose`, but a guess that commits to nothing. */
  readonly guess: Choose;
  /** How many of these operations a boot applies. With `mayQuit`, a clean end after fewer is a history of its own. */
  length(ids: readonly number[], mayQuit: boolean): number;
  /** `look` describes the call, with its stack if stacks are being recorded. */
  fault(options: readonly IoFault[], at: Position, look: () => string): IoFault | undefined;
  ending<E extends Ending>(options: readonly E[]): E | undefined;
  /** Whether the next boot runs operations and crashes again, or is the last recovery. */
  continues(): boolean;
  /** With several processes: the choices since the last call were made in one turn. */
  turnEnded?(): void;
  /** How many of the next choices are sure to be 0, if all are about this topic. */
  mildestAhead?(topic: Topic): number;
  /** The rest of this boot can only repeat what another order reaches. */
  nothingNew?(): void;
  /** The first boot has ended, and would have gone the same with any of these in place of its fault. */
  noteTwins?(faults: readonly IoFault[]): void;
}

export const NO_FAULT: Chooser = {
  choose: mildest,
  guess: mildest,
  length: (ids) => ids.length,
  fault: () => undefined,
  ending: () => undefined,
  continues: () => false,
  mildestAhead: () => Infinity,
};

/** The list of a boot's schedule that holds the choices about a topic. */
function listOf(topic: Topic): ChoiceList {
  return CHOICE_LISTS.includes(topic as ChoiceList) ? (topic as ChoiceList) : 'survivors';
}

const WHAT_A_FAULT_IS = ['fault', 'code', 'lasts', 'reverts', 'strikes'] as const;

/** Makes the choices that a schedule holds. Where the calls have shifted, it makes the nearest ones. */
export class ScheduleChooser implements Chooser {
  readonly isWrittenDown = true;
  readonly guess: Choose = mildest;
  readonly #schedule: Schedule;
  #boot = 0;
  #used: Partial<Record<ChoiceList, number>> = {};

  constructor(schedule: Schedule) {
    this.#schedule = schedule;
  }

  readonly choose: Choose = (options, topic) => {
    const list = listOf(topic);
    const place = this.#used[list] ?? 0;
    this.#used[list] = place + 1;
    return Math.min(this.#schedule[this.#boot]?.[list]?.[place] ?? 0, options - 1);
  };

  mildestAhead(topic: Topic): number {
    const list = listOf(topic);
    return zerosFrom(this.#schedule[this.#boot]?.[list] ?? [], this.#used[list] ?? 0);
  }

  length(ids: readonly number[]): number {
    const until = this.#schedule[this.#boot]?.until;
    if (until === undefined) return ids.length;
    return ids.includes(until) ? ids.indexOf(until) + 1 : ids.findLastIndex((id) => id < until) + 1;
  }

  fault(options: readonly IoFault[], at: Position): IoFault | undefined {
    const wanted = this.#schedule[this.#boot]?.fault;
    if (wanted?.operation !== at.operation || wanted.offset !== at.offset) return undefined;
    const isLastOperation = wanted.lasts === 'operation' && !options.some(({ lasts }) => lasts === 'operation');
    const sought = isLastOperation ? { ...wanted, lasts: 'boot' } : wanted;
    const alike = options.filter((option) => WHAT_A_FAULT_IS.every((key) => option[key] === sought[key]));
    return alike.find(({ written }) => written === wanted.written) ?? alike.at(-1);
  }

  ending<E extends Ending>(options: readonly E[]): E | undefined {
    const wanted = this.#schedule[this.#boot++]?.ending;
    this.#used = {};
    if (!wanted) return undefined;
    const alike = options.filter(
      ({ crash, operation, downtime }) =>
        crash === wanted.crash && downtime === wanted.downtime && (isExit(crash) || operation === wanted.operation),
    );
    const distance = ({ offset }: Ending): number => Math.abs(offset - wanted.offset);
    return alike.sort((a, b) => distance(a) - distance(b))[0];
  }

  continues(): boolean {
    return this.#schedule[this.#boot - 1]?.ending?.continues ?? false;
  }
}

/** Chooses as another does, and writes the choices down as one boot's lists. */
export class NotedChoices {
  readonly #lists: Partial<Record<ChoiceList, number[]>> = {};
  readonly #inner: Choose;

  /** `earlier` are those that were made for the boot before it began. */
  constructor(inner: Choose, earlier?: NotedChoices) {
    this.#inner = inner;
    if (earlier) this.#lists = structuredClone(earlier.#lists);
  }

  readonly choose: Choose = (options, topic, distinct) => {
    const choice = this.#inner(options, topic, distinct);
    (this.#lists[listOf(topic)] ??= []).push(choice);
    return choice;
  };

  get isEmpty(): boolean {
    return CHOICE_LISTS.every((list) => !this.#lists[list]);
  }

  deviatesIn(list: ChoiceList): boolean {
    return this.#lists[list]?.some(Boolean) ?? false;
  }

  get schedule(): BootSchedule {
    const lists = CHOICE_LISTS.filter((list) => this.deviatesIn(list));
    return Object.fromEntries(lists.map((list) => [list, withoutTrailingZeros(this.#lists[list] ?? [])]));
  }
}

/** How many zeros follow this place, if the list goes on in zeros for ever. */
export function zerosFrom(choices: readonly number[], place: number): number {
  for (let at = place; at < choices.length; at++) if (choices[at] !== 0) return at - place;
  return Infinity;
}

export function withoutTrailingZeros(choices: readonly number[]): number[] {
  return choices.slice(0, choices.findLastIndex(Boolean) + 1);
}
