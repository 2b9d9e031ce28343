// Random designs for a small store, as data. Each starts from a sound way to save, and gets a few changes that may or
// may not be bugs. scenario.ts runs a design on Node, and reference.ts says what it must come to.
import fc from 'fast-check';

export interface Step {
  /** `write` and `flush` act on the file that was opened last. */
  readonly call: 'create' | 'write' | 'flush' | 'rename' | 'unlink' | 'flush directory';
  readonly name?: string;
  readonly to?: string;
  /** For `create`: it fails if the name is taken. */
  readonly isExclusive?: boolean;
  /** A call that is only `started` is waited for at the end of the save. */
  readonly form: 'sync' | 'awaited' | 'started';
  readonly ignores?: 'ENOENT' | 'all';
}

export type Fault = 'power' | 'kill' | 'enospc' | 'eio' | 'none';

export interface Design {
  /** `open` takes the first of these that parses. */
  readonly copies: readonly string[];
  /** Whether `open` takes a copy that cannot be read for one that is not there. */
  readonly hidesReadErrors: boolean;
  /** Whether it starts empty if no copy parses. */
  readonly startsEmpty: boolean;
  readonly steps: readonly Step[];
  /** Only an operation that saves is durable. */
  readonly saves: 'at once' | 'on flush' | 'soon' | 'later';
  readonly savesHourly: boolean;
  readonly savesAtEnd: 'no' | 'in close' | 'in an exit hook';
  readonly closeExits: boolean;
  /** Whether a save waits for the one before it. */
  readonly queues: boolean;
  readonly hasModel: boolean;
  readonly faults: readonly Fault[];
}

export const OLD = ['old'];

/** No two sets of items have one length, so no mix of two versions of a file parses. */
export const operationsOf = ({ saves }: Design) => (saves === 'on flush' ? ['a', 'flush', 'bb'] : ['a', 'bb']);
export const isSaving = ({ saves }: Design, operation: string) => saves === 'at once' || operation === 'flush';
export const isDebounced = ({ saves }: Design) => saves === 'soon' || saves === 'later';
export const after = (items: readonly string[], operation: string) =>
  operation === 'flush' ? [...items] : [...new Set([...items, operation])].sort();

const step = (call: Step['call'], more: Partial<Step> = {}): Step => ({ call, form: 'sync', ...more });
const written = (name: string) => [step('create', { name }), step('write'), step('flush')];
const NAMES_FLUSHED = step('flush directory');

const LAYOUTS = [
  { copies: ['main'], steps: [...written('next'), step('rename', { name: 'next', to: 'main' }), NAMES_FLUSHED] },
  { copies: ['main', 'spare'], steps: [...written('main'), ...written('spare')] },
  {
    copies: ['main', 'spare'],
    steps: [
      ...written('next'),
      step('rename', { name: 'main', to: 'spare', ignores: 'ENOENT' }),
      step('rename', { name: 'next', to: 'main' }),
      NAMES_FLUSHED,
      step('unlink', { name: 'spare', ignores: 'ENOENT' }),
    ],
  },
];

/** Each changes the steps at a place. None touches a `create`, which gives the later ones their file, but in its flags. */
const CHANGES: Record<string, (steps: readonly Step[], at: number) => readonly Step[]> = {
  drop: (steps, at) => (steps[at]!.call.startsWith('flush') ? steps.toSpliced(at, 1) : steps),
  swap: (steps, at) =>
    steps[at]!.call === 'create' || !steps[at + 1] ? steps : steps.toSpliced(at, 2, steps[at + 1]!, steps[at]!),
  start: (steps, at) => (steps[at]!.call === 'create' ? steps : steps.with(at, { ...steps[at]!, form: 'started' })),
  await: (steps, at) => steps.with(at, { ...steps[at]!, form: 'awaited' }),
  ignore: (steps, at) => (steps[at]!.call === 'create' ? steps : steps.with(at, { ...steps[at]!, ignores: 'all' })),
  insist: (steps, at) => steps.with(at, { ...steps[at]!, ignores: undefined, isExclusive: steps[at]!.name === 'next' }),
};

const FAULTS: Fault[][] = [
  ['none'],
  ['kill'],
  ['power'],
  ['power'],
  ['eio'],
  ['enospc'],
  ['kill', 'eio'],
  ['power', 'eio'],
  ['kill', 'enospc'],
];

/** The same seed gives the same designs. */
export function designsFor(seed: number, count: number): Design[] {
  const draws = fc.sample(fc.noBias(fc.array(fc.nat(2 ** 20), { minLength: 24, maxLength: 24 })), {
    seed,
    numRuns: count,
  });
  return draws.map((numbers) => {
    const below = (limit: number) => numbers.pop()! % limit;
    const oneOf = <T>(...options: T[]) => options[below(options.length)]!;
    const layout = oneOf(...LAYOUTS);
    let steps: readonly Step[] = layout.steps;
    for (let left = below(4); left > 0; left--)
      steps = oneOf(...Object.values(CHANGES), CHANGES.start!, CHANGES.await!)(steps, below(steps.length));
    const saves = oneOf<Design['saves']>('at once', 'at once', 'on flush', 'soon', 'later');
    const savesAtEnd = oneOf<Design['savesAtEnd']>('in close', 'in an exit hook', 'no');
    return {
      copies: layout.copies,
      hidesReadErrors: below(4) === 0,
      startsEmpty: below(2) === 0,
      steps,
      saves,
      savesHourly: below(4) === 0,
      savesAtEnd: saves === 'at once' && below(2) === 0 ? 'no' : savesAtEnd,
      closeExits: below(6) === 0,
      queues: below(2) === 0,
      hasModel: below(2) === 0,
      faults: oneOf(...FAULTS),
    };
  });
}
