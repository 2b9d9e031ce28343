import { append } from '../base/lists.ts';
import type { CallStep, EventStep, Fate, Finding, Step } from '../formats/report.ts';
import { counted, plain } from './plain.ts';

/** A step as it is shown. All its text is plain. */
export type Row =
  | {
      readonly type: EventStep['type'] | 'actor' | 'fold' | 'folded calls';
      readonly text: string;
      readonly process?: number | undefined;
    }
  /** `isKey`: the finding turns on this call. */
  | (CallStep & { readonly isKey: boolean });

/** When to fold, and how many steps stay: at the start, at the end, and on each side of a key call. */
export interface Room {
  /** Past this many steps, the operations that play no part are folded. */
  readonly whole: number;
  /** Past this many, all is folded but what lies around a key call. */
  readonly most: number;
  readonly first: number;
  readonly last: number;
  readonly around: 0 | 1;
}

export const LIST: Room = { whole: 12, most: 30, first: 3, last: 8, around: 1 };

const LONGEST_OPERATION = 100;
const SHORTEST_FOLD = 3;
/** Of a fate that very many calls share, this many show at each end. */
const OF_A_FATE = 8;

export function isMishap(fate: Fate | undefined): fate is Exclude<Fate, 'kept'> {
  return fate !== undefined && fate !== 'kept';
}

/** A finding's history. A long one is folded, so that what was lost, torn or failed stays in view. */
export function rowsOf(finding: Finding, room: Room): Row[] {
  const { history } = finding;
  const steps =
    history[0]?.type === 'open' && !history[0].process && history[1]?.type !== 'call' ? history.slice(1) : history;
  const rows = withActors(worded(finding, steps));
  if (rows.length <= room.whole) return rows;
  const idle = idlePlaces(rows);
  const near = rows.length - idle.size > room.most ? placesToShow(rows, room) : rows.keys();
  const shown = new Set([...near].filter((at) => !idle.has(at)));
  const folded: Row[] = [];
  for (let at = 0; at < rows.length;) {
    let end = at;
    while (end < rows.length && !shown.has(end)) end++;
    if (end - at >= SHORTEST_FOLD) folded.push(foldOf(rows.slice(at, end)));
    else folded.push(...rows.slice(at, (end = Math.max(end, at + 1))));
    at = end;
  }
  return folded;
}

function worded({ fix, explanation, flushes }: Finding, steps: readonly Step[]): Row[] {
  let [inFlight, hasCrashed, overlaps] = [0, false, false];
  const told = `${fix} ${explanation?.replaceAll(/ at \d+(?= \()/g, '')}`;
  const isNamed = ({ call, path, to, site }: CallStep): boolean =>
    flushes.some(({ after }) => after.call === call && after.path === path && after.site === site) ||
    [')', ','].some((end) => told.includes(`${call} ${to ? `to ${to}` : `of ${path}`} (${site}${end}`));
  return steps.map((step, at): Row => {
    if (step.type === 'call') {
      const { path, to, detail, site } = step;
      const isKey = isMishap(step.fate) || isNamed(step) || steps[at + 1]?.type === 'crash';
      return {
        ...step,
        path: plain(path),
        to: to && plain(to),
        detail: detail && plain(detail),
        site: site && plain(site),
        isKey,
      };
    }
    const { type, process } = step;
    const isLong = type !== 'failed' && type !== 'crash' && step.text.length > LONGEST_OPERATION;
    const text = plain(isLong ? `${step.text.slice(0, LONGEST_OPERATION)}…` : step.text);
    if (type === 'apply') overlaps = ++inFlight > 1;
    else if (type === 'acknowledged' || type === 'failed') inFlight--;
    else if (type === 'crash') [inFlight, hasCrashed] = [0, true];
    const words = {
      open: hasCrashed ? 'reopen' : 'open',
      apply: `apply(${text})`,
      acknowledged: overlaps && !process ? `acknowledged ${text}` : 'acknowledged',
      failed: text ? `failed: ${text}` : 'failed',
      crash: text,
      close: 'close',
      wait: text,
      signal: text,
      pid: text,
      killed: 'killed',
      recovered: `recovered: ${text}`,
      'follow-up': `apply(${text}), then reopen`,
    };
    return { type, text: words[type], process };
  });
}

/** Puts a line above each run of calls that someone else made. */
function withActors(rows: readonly Row[]): Row[] {
  return rows.flatMap((row, at): Row[] => {
    const before = rows[at - 1];
    if (row.type !== 'call' || !row.by || (before?.type === 'call' && before.by === row.by)) return [row];
    const text = row.by.length > LONGEST_OPERATION * 2 ? `${row.by.slice(0, LONGEST_OPERATION)}…` : row.by;
    return [{ type: 'actor', text: plain(row.by.startsWith('apply(') ? `${text} goes on` : text) }, row];
  });
}

/** The steps of operations that ran alone, were acknowledged, and lost nothing. The last before a crash always shows. */
function idlePlaces(rows: readonly Row[]): Set<number> {
  const idle = new Set<number>();
  const last = rows.findLastIndex(({ type }) => type === 'apply');
  let [start, inFlight] = [0, 0];
  for (const [at, row] of rows.slice(0, Math.max(0, last)).entries()) {
    if (row.type === 'crash') inFlight = 0;
    if (row.type === 'apply' && inFlight++ === 0) start = at;
    if ((row.type !== 'acknowledged' && row.type !== 'failed') || --inFlight > 0) continue;
    const calls = rows.slice(start + 1, at);
    const isIdle = calls.every((it) => it.type === 'call' && !isMishap(it.fate));
    if (isIdle && row.type === 'acknowledged' && rows[at + 1]?.type !== 'crash')
      for (let place = start; place <= at; place++) idle.add(place);
  }
  return idle;
}

function placesToShow(rows: readonly Row[], { first, last, around }: Room): Set<number> {
  const groups = new Map<string, [number, ...number[]]>();
  for (const [at, row] of rows.entries()) {
    const isNotable =
      row.type === 'call' ? row.isKey : ['crash', 'failed', 'killed', 'signal', 'pid'].includes(row.type);
    const group = row.type === 'call' && isMishap(row.fate) ? row.fate : row.type;
    if (isNotable) append(groups, group, at);
  }
  const shown = new Set([...rows.keys()].filter((at) => at < first || at >= rows.length - last));
  for (const places of groups.values()) {
    for (const at of [...places.slice(0, OF_A_FATE), ...places.slice(-OF_A_FATE)]) {
      let [before, after] = [at, at];
      while (rows[before]?.type === 'call') before--;
      while (rows[after]?.type === 'call') after++;
      for (const near of [before, at - around, at, at + around, after]) shown.add(near);
    }
  }
  return shown;
}

function foldOf(rows: readonly Row[]): Row {
  const calls = rows.filter((row) => row.type === 'call');
  const count = (type: Row['type']): number => rows.filter((row) => row.type === type).length;
  const mishaps = calls.map(({ fate }) => fate).filter(isMishap);
  const fates = Array.from(new Set(mishaps), (fate) => `${mishaps.filter((it) => it === fate).length} ${fate}`);
  const parts = [
    count('apply') > 0 && counted(count('apply'), 'operation'),
    count('crash') > 0 && counted(count('crash'), 'crash'),
    calls.length > 0 && `${counted(calls.length, 'call')}${fates.length > 0 ? ` (${fates.join(', ')})` : ''}`,
  ];
  const text = `… ${parts.filter(Boolean).join(', ') || counted(rows.length, 'step')}`;
  return { type: calls.length === rows.length ? 'folded calls' : 'fold', text };
}

/** What a call was made on, such as `a → b` or `a (6 bytes)`. */
export function objectOf({ path, to, detail }: CallStep): string {
  return `${path}${to ? ` → ${to}` : ''}${detail ? ` (${detail})` : ''}`;
}
