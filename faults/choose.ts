/** What a choice is about, so that a strategy can treat names, data and faults differently. */
export type Topic =
  | 'added' // whether a new name survived
  | 'removed' // whether the removal of a name survived
  | 'size'
  | 'data'
  | 'fill' // what unwritten new blocks hold
  | 'corruption'
  | 'fault' // whether, and how, a call fails
  | 'space' // whether a full disk also refuses new names, or overwrites
  | 'order' // where operations overlap, which pending call completes next
  | 'turn' // any other freedom of the event loop, and how long the process idles
  | 'signal' // whether one arrives
  | 'pid' // whether a dead process's is in use again
  | 'switch' // which process runs next, or is killed
  | 'cut' // where, and by what, a boot ends
  | 'next'; // whether a recovery is the last one

/**
 * Picks one of `options`. 0 is the mildest (kept, no fault); for what survives a crash, the last is "lost". A search need
 * only try the `distinct` ones, where those are given: the others lead to states that it reaches elsewhere.
 */
export type Choose = (options: number, topic: Topic, distinct?: readonly number[]) => number;

export const mildest: Choose = () => 0;
