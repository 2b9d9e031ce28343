import { expect, test } from 'vitest';
import { check } from '../../index.ts';
import { subjects } from './subjects.ts';

const REPLACE = 'Replace a file';

// The subject, its pattern, what the cause and the fix must say, and the recipe.
test.for([
  ['a quit drops the debounced save', 'unsaved at exit', /timer set at .* Ending drops that\. no flush/, null],
  ['a signal handler saves nothing', 'unsafe shutdown', /SIGTERM handler makes the rename to data/, null],
  ['close empties the file', 'unsafe shutdown', /`close` makes the truncate .* nothing written there/, null],
  ['a timer saves what it saw earlier', 'race', /timer set at .* rename to data .* take turns/, null],
  ['a timer always saves the first value', 'unsafe cleanup', /Have the timer keep/, null],
  ['a timer that only a leftover sets', 'leftover file', /subject later makes the rename to data/, null],
  ['two renames at once', 'wrong order', /Await the rename to [ab] /, null],
  ['a lock goes by its pid', 'pid reused', /rename to lock/, null],
  ['a later day clears the file', 'late restart', /longer wait, recovery makes the rename to data/, null],
  ['a start clears what is half a minute old', 'late restart', /at once\. .* the rename to data/, null],
  ['a lock lapses after ten seconds', 'leftover file', /if lock is removed.* quick restart.* wait until/, null],
  ['a file is named by the minute of its start', 'name reused', /goes by the clock.* quick restart/, null],
  ["each day's file starts with all before", 'late restart', /each entry in one place only/, null],
  ['a timer files away what stays in memory', 'race', /timer set at .* before the next step.* in agreement/, null],
  ['a slow load is taken for no data', 'race', /timer set at .* while a call is pending.* a timeout fail/, null],
  ['staged on another device', 'overwrite in place', /EXDEV/, REPLACE],
  ['a busy target is unlinked', 'unlink before rename', /wait and try the rename again/, REPLACE],
  ['defaults are saved after a failed read', 'error ignored', /Take only ENOENT/, null],
  ['in place, if the safe way fails', 'overwrite in place', /let the operation fail/, REPLACE],
  ['in place, under a lock that can go stale', 'overwrite in place', /truncate of data/, REPLACE],
  ['close swallows the error', 'error ignored', /returns as if all were well/, null],
  ['close swallows a failed flush', 'error ignored', /fsync of tmp .* fails/, null],
  ['a compaction sweeps up a newer write', 'race', /timer/, null],
  ['the rename follows, though every try failed', 'error ignored', /goes on to the rename to data/, null],
  ['a signal handler saves while an operation does', 'race', /SIGTERM handler .* middle of an operation/, null],
  ['a flag is cleared after the save, not before', 'race', /in the order in which they began/, null],
  ['files are loaded as their reads finish', 'race', /calls of the restarted process/, null],
  ['an operation forgets to load', 'not restored', /if `read` runs .* Have `open` load/, null],
  ['a file named by its pid is passed over while that seems to live', 'pid reused', /in use again/, null],
  ['moved between folders', 'torn rename', /both mail and read\/mail/, null],
  ['slots with no seal', 'no checksum', /can do without it/, null],
  ['slots, starting over at each open', 'not restored', /restart between two operations is enough/, null],
  ['pages written over', 'overwrite in place', /in a journal/, null],
  ['tables found by listing', 'leftover file', /It passes if \d is removed/, null],
  ['tables numbered by count', 'name reused', /After the restart, the truncate of \d/, null],
  ['a log whose tail is overlooked only once', 'torn tail kept', /lands behind it/, 'Append to a log'],
  ['recovery removes its journal first', 'wrong order', /second crash strikes .* unlink of journal/, null],
  ['a journal is used unfinished', 'no checksum', /use it only if both match/, null],
  ['two files, each replaced', 'several steps', /swapped it does too/, 'Change several files together'],
  ['an append is not flushed', 'missing flush', /fsync the file after the write/, 'Append to a log'],
  ['nested folders are not flushed', 'missing flush', /fsync the directories \. and config after/, null],
  ['one temporary name for two operations', 'race', /one temporary file, at the \w+ of \.tmp/, null],
] as const)('%s: %s', async ([name, pattern, words, recipe]) => {
  const { findings } = await check(subjects[name], { out: false, first: true, states: 3000 });
  const told = findings.map((it) => [it.pattern, `${it.explanation} ${it.fix}`, it.recipe]);
  expect(told[0]).toEqual([pattern, expect.stringMatching(words), recipe]);
});

test('a failed open for writing is not taken for a failed read', async () => {
  const { findings } = await check(subjects['in place, if the safe way fails'], {
    out: false,
    faults: ['eio:call=open', 'kill'],
  });
  expect(findings.length).toBeGreaterThan(0);
  for (const { fix } of findings) expect(fix).not.toContain('ENOENT');
});

test('a full disk in a later boot is blamed on its call, and marked on every filesystem', async () => {
  const { findings } = await check(subjects['a timer of a later boot swallows a full disk'], { out: false });
  expect(findings.length).toBeGreaterThan(0);
  for (const { pattern, profiles } of findings) {
    expect(pattern).not.toBe('late restart');
    expect(Object.values(profiles)).not.toContain(false);
  }
});

test('a process that dies in some order is not said to fail after a restart', async () => {
  const { findings } = await check(subjects['a timer reads the file while it is rewritten'], { out: false });
  expect(findings).toMatchObject([
    { pattern: 'race', summary: 'the process fails in some order of its calls, with no fault' },
  ]);
});
