import { expect, test } from 'vitest';
import { isBetween } from '../../model/between.ts';
import { app, checked, holdTwins, overwrite, replace } from './support.ts';
import { ERRORS, ORDERS, SHUTDOWN, TIMERS, WATCHERS } from './twins.ts';

test.for([ORDERS, TIMERS, SHUTDOWN, ERRORS].map((twins) => Object.entries(twins)[0]!))('%s', holdTwins);

test('a timer that is due after more than a day is named, with its line', async () => {
  const weekly = app(({ file }) => setInterval(overwrite, 7 * 86_400_000, file, []).unref());
  expect(await checked(weekly, 'kill')).toMatchObject({
    verdict: 'pass',
    exhaustive: false,
    unexplored: [{ code: 'timer-never-fired', site: expect.stringMatching(/lifetime\.test\.ts:\d+/) }],
  });
});

test.for([
  ['a watcher that saves in place', 'watcher'],
  ['a poller that does', 'timer'],
])('%s has its calls told by the line that set it', async ([name, actor]) => {
  const { findings } = await checked(WATCHERS[name].scenario(false), 'kill');
  const actors = findings[0].history.flatMap((step) => step.by ?? []);
  expect(actors).toContainEqual(expect.stringMatching(new RegExp(`^${actor} set at test/lifetime/twins.ts:\\d+$`)));
});

test('a synchronous subject meets no choice of order, and no signal', async () => {
  const { states } = await checked(app(), 'kill');
  // Before and after each of its five effects and two marks, twice.
  expect([states, (await checked(app(), 'kill,term')).states]).toEqual([15, 15]);
  expect(await checked(app(), 'none')).toMatchObject({ exhaustive: true, states: 3 });
});

test('to quit after a long idle is no finding, but to crash then is', async () => {
  const idling = (end) => app(() => setTimeout(() => end(), 1_800_000).unref(), { operations: ['a'] });
  const reports = [
    await checked(
      idling(() => process.exit()),
      'none',
    ),
    await checked(
      idling(() => process.abort()),
      'none',
    ),
  ];
  expect(reports.map(({ verdict }) => verdict)).toEqual(['pass', 'fail']);
});

test.for([
  [[1, 2, 3], [1, 3], [3], true],
  [[1, 2, 3], [1, 2], [3], false],
  [[1, 2, 3], [2, 1, 3], [3], false],
  [{ a: [1, 2], b: 1 }, { a: [2], b: 1 }, { a: [] }, true],
  [{ a: 1, b: 1 }, { a: 2 }, {}, false],
  [{ a: 1, b: 1 }, { a: 1 }, { b: 1 }, false],
  [
    new Map([
      [1, 'a'],
      [2, 'b'],
    ]),
    new Map([[2, 'b']]),
    new Map(),
    true,
  ],
  ['ab', 'a', '', false],
] as const)('from %o, %o lies on the way to %o: %s', ([before, seen, after, expected]) => {
  expect(isBetween(before, seen, after)).toBe(expected);
});

test('only a subject that learns its pid is tried with the last one again', async () => {
  const states = async (name) => (await checked(new URL(`pids.mjs#${name}`, import.meta.url), 'kill')).states;
  expect([await states('asksType'), await states('asksValue')]).toEqual([4, 8]);
});

test('exit hooks get the status that the subject has set, and not that of the real process', async () => {
  const statuses = new Set();
  const hooked = (close) => app(() => process.on('exit', (status) => statuses.add(status)), { close });
  process.exitCode = 7;
  try {
    await checked(
      hooked(() => process.exit()),
      'none',
    );
    await checked(
      hooked(() => (process.exitCode = Number(process.exitCode) === 3 ? 4 : 3)),
      'none',
    );
  } finally {
    process.exitCode = undefined;
  }
  expect(statuses).toEqual(new Set([0, 3, 4]));
});

test('an error status excuses a save that an I/O error stopped', async () => {
  const quitting = (status) =>
    app(undefined, {
      durable: () => false,
      operations: ['a'],
      apply: ({ items }, item) => items.push(item),
      close({ file, items }) {
        try {
          replace(file, items);
        } catch {
          process.exit(status);
        }
      },
    });
  const verdicts = [await checked(quitting(0), 'eio:call=rename'), await checked(quitting(1), 'eio:call=rename')];
  expect(verdicts.map(({ verdict }) => verdict)).toEqual(['fail', 'pass']);
});

test.for([
  ['kill', { downtime: -1 }, /Invalid downtime: -1/],
  ['kill', { downtime: [] }, /Invalid downtime/],
  ['kill', { downtime: '1h' }, /Invalid downtime: '1h'/],
  ['kill', { downtime: [60, Infinity] }, /Invalid downtime/],
  ['eio:code=EBOGUS', {}, /Invalid code.*EBOGUS.*errno/s],
  ['power:code=EIO', {}, /only eio and enospc give an error/],
  ['term:call=write', {}, /term with no aim/],
  ['term', {}, /no handler for SIGTERM or SIGINT/],
] as const)('%s with %j is refused', async ([faults, options, message]) => {
  await expect(checked(app(), faults, options)).rejects.toThrow(message);
});

test.for([
  [{ durable: (operation) => operation.is.flush }, /durable threw on operation 1: Cannot read/],
  [{ durable: async () => true }, /durable returned a promise/],
  [{ durable: false }, /durable is not a function/],
  [{ home: 'yes' }, /Invalid home: 'yes'/],
] as const)('a scenario with %o is refused', async ([fields, message]) => {
  await expect(checked(app(undefined, fields), 'kill')).rejects.toThrow(message);
});
