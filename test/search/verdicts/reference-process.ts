// A design's process as a state machine. `movesFrom` gives all that can happen next, with nothing skipped.
import { after, isDebounced, isSaving, type Design, type Step } from './designs.ts';
import { callFor, fail, mayGiveEio, needOf, perform, type Call, type Disk } from './reference-disk.ts';

/** A save that has begun, or waits in the queue. */
interface Save {
  readonly by: 'operation' | 'timer' | 'close' | 'hook';
  text?: string;
  /** The next step. */
  at: number;
  file: number;
  hasFailed: boolean;
  /** Its calls in the thread pool, which have a result once they have done their work. */
  calls: (Call & { result?: string | number; order: number })[];
}

export interface State {
  disk: Disk;
  items: string[];
  left: string[];
  inFlight?: string;
  phase: 'open' | 'closing' | 'draining' | 'exiting' | 'gone';
  saves: Save[];
  /** The save whose code runs. The event loop waits meanwhile, and the thread pool does not. */
  running?: number;
  timers: { debounce: boolean; hourly: boolean };
  hasMetError: boolean;
  full?: { until: 'operation' | 'boot'; data: true; names: boolean; overwrites: boolean };
  /** The sets of items that the caller may believe in, and those that a crash may go back to. */
  possible: string[][];
  revocable: string[][];
  /** Whether the caller has seen an operation or `close` throw. */
  wasTold: boolean;
  closeThrew?: boolean;
  /** Whether a timer or a hook has met an error since the caller last heard of the process. */
  hasUntoldError: boolean;
}

export interface Freedoms {
  readonly faults: readonly string[];
  /** Oldest call first and flushes last, no call during synchronous code, and timers only once all else is over. */
  readonly isPlain: boolean;
}

function changed(state: State, change: (copy: State) => unknown): State {
  const copy: State = JSON.parse(JSON.stringify(state));
  change(copy);
  return copy;
}

export function movesFrom(design: Design, state: State, freedoms: Freedoms): State[] {
  const groups = [
    () => ownMoves(design, state, freedoms),
    () => callerMoves(design, state, freedoms),
    () => poolMoves(state, freedoms),
    () => timerMoves(design, state),
  ];
  if (!freedoms.isPlain) return groups.flatMap((moves) => moves());
  return groups.reduce<State[]>((found, moves) => (found.length > 0 ? found : moves()), []);
}

/** Code that can run at once: the running save, or else the first in the queue. */
function runnable(design: Design, { running, saves }: State): number | undefined {
  return running ?? (design.queues && saves[0] && saves[0].text === undefined ? 0 : undefined);
}

function ownMoves(design: Design, state: State, freedoms: Freedoms): State[] {
  const place = runnable(design, state);
  if (place === undefined) return [];
  const { by, at, file, hasFailed, calls, text = JSON.stringify(state.items) } = state.saves[place]!;
  const step = hasFailed ? undefined : design.steps[at];
  if (!step) return [changed(state, (it) => (calls.length > 0 ? (it.running = undefined) : end(design, it, place)))];

  const call = callFor(state.disk, step, file, text);
  const next = changed(state, (it) => {
    Object.assign(it.saves[place]!, { text, at: at + 1 });
    it.running = place;
  });
  if (step.form === 'sync' || by === 'hook')
    return outcomesOf(next, call, by, freedoms).map(([it, result]) => (take(it.saves[place]!, step, result), it));
  const orders = next.saves.flatMap((save) => save.calls.map(({ order }) => order));
  next.saves[place]!.calls.push({ ...call, order: Math.max(0, ...orders) + 1 });
  if (step.form === 'awaited') next.running = undefined;
  return [next];
}

function take(save: Save, { call, ignores }: Step, result: string | number): void {
  if (typeof result === 'string') save.hasFailed ||= ignores !== 'all' && ignores !== result;
  else if (call === 'create') save.file = result;
}

function end(design: Design, state: State, place: number): void {
  const [{ by, hasFailed }] = state.saves.splice(place, 1) as [Save];
  state.running = undefined;
  if (by === 'operation') answer(state, hasFailed ? 'failed' : 'durable');
  if (by === 'close') closed(design, state, hasFailed);
  if (by === 'hook') state.phase = 'gone';
}

function answer(state: State, how: 'failed' | 'durable' | 'revocable'): void {
  const { possible, revocable, inFlight } = state;
  const done = possible.map((items) => after(items, inFlight!));
  state.possible = how === 'failed' ? [...possible, ...done] : done;
  if (how !== 'failed') state.revocable = how === 'durable' ? [] : [...revocable, ...possible];
  state.wasTold ||= how === 'failed';
  state.hasUntoldError = false;
  state.inFlight = undefined;
}

function closed(design: Design, state: State, threw: boolean): void {
  state.wasTold ||= threw;
  state.closeThrew = threw;
  if (design.closeExits && !threw) exit(design, state);
  else state.phase = 'draining';
}

function exit(design: Design, state: State): void {
  state.phase = design.savesAtEnd === 'in an exit hook' ? 'exiting' : 'gone';
  if (state.phase === 'exiting') state.running = state.saves.push(newSave('hook')) - 1;
}

const newSave = (by: Save['by']): Save => ({ by, at: 0, file: -1, hasFailed: false, calls: [] });

function startSave(design: Design, state: State, by: Save['by']): void {
  const place = state.saves.push(newSave(by)) - 1;
  if (!design.queues) state.running = place;
}

/** The caller begins the next operation, or quits. */
function callerMoves(design: Design, state: State, { isPlain }: Freedoms): State[] {
  if (runnable(design, state) !== undefined || state.inFlight) return [];
  if (state.phase === 'draining')
    return state.saves.length > 0 || state.timers.debounce ? [] : [changed(state, (it) => exit(design, it))];
  if (state.phase !== 'open') return [];
  const quit = changed(state, (it) => {
    it.phase = 'closing';
    if (design.savesAtEnd === 'in close') startSave(design, it, 'close');
    else closed(design, it, false);
  });
  if (state.left.length === 0) return [quit];
  const begin = changed(state, (it) => {
    it.inFlight = it.left.shift()!;
    it.items = after(it.items, it.inFlight);
    if (it.full?.until === 'operation') it.full = undefined;
    it.timers.debounce = isDebounced(design);
    if (isSaving(design, it.inFlight)) startSave(design, it, 'operation');
    else answer(it, 'revocable');
  });
  return isPlain ? [begin] : [begin, quit];
}

/** A call does its work at any time. Its caller hears of that when no code runs. */
function poolMoves(state: State, freedoms: Freedoms): State[] {
  const all = state.saves.flatMap(({ calls }, place) => calls.map((call, index) => ({ call, place, index })));
  const rank = ({ call }: (typeof all)[0]) => call.order + (call.step.call.startsWith('flush') ? 1000 : 0);
  const isIdle = state.running === undefined && !(state.saves[0] && state.saves[0].text === undefined);
  return all
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, freedoms.isPlain ? 1 : undefined)
    .flatMap(({ call, place, index }) => {
      if (call.result !== undefined) return isIdle ? [changed(state, (it) => hear(it, place, index))] : [];
      const outcomes = outcomesOf(state, call, state.saves[place]!.by, freedoms);
      return outcomes.map(([it, result]) => ((it.saves[place]!.calls[index]!.result = result), it));
    });
}

function hear(state: State, place: number, index: number): void {
  const save = state.saves[place]!;
  const [{ step, result }] = save.calls.splice(index, 1) as [Save['calls'][0]];
  take(save, step, result!);
  if (step.form === 'awaited' || save.calls.length === 0) state.running = place;
}

/** A short timer can come between two calls. A long one fires only once nothing else is left to run. */
function timerMoves(design: Design, state: State): State[] {
  const { timers, saves, phase } = state;
  const timer = timers.debounce ? 'debounce' : timers.hourly && phase === 'open' ? 'hourly' : undefined;
  const isShort = timer === 'debounce' && design.saves === 'soon';
  if (!timer || runnable(design, state) !== undefined || (saves.length > 0 && !isShort)) return [];
  return [
    changed(state, (it) => {
      it.timers[timer] = false;
      startSave(design, it, 'timer');
    }),
  ];
}

/** Each way for a call to go, with its result. A history has one I/O fault, though a disk may stay full. */
function outcomesOf(state: State, call: Call, by: Save['by'], { faults }: Freedoms): [State, string | number][] {
  const failing = (code: string, full = state.full): [State, string] => [
    changed(state, (it) => {
      fail(it.disk, call);
      Object.assign(it, { hasMetError: true, full });
      it.hasUntoldError ||= by === 'timer' || by === 'hook';
    }),
    code,
  ];
  const need = needOf(state.disk, call);
  if (need && state.full?.[need]) return [failing('ENOSPC')];
  const worked = changed(state, () => {});
  const outcomes: [State, string | number][] = [[worked, perform(worked.disk, call)]];
  if (state.hasMetError) return outcomes;
  if (faults.includes('eio') && mayGiveEio(state.disk, call)) outcomes.push(failing('EIO'));
  if (!faults.includes('enospc') || !need) return outcomes;
  outcomes.push(failing('ENOSPC'));
  for (const until of ['operation', 'boot'] as const)
    for (const names of [false, true])
      for (const overwrites of [false, true])
        outcomes.push(failing('ENOSPC', { until, data: true, names, overwrites, [need]: true }));
  return outcomes;
}
