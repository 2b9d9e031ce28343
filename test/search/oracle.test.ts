import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { assert, check, outcomes } from '../../index.ts';
import { flush, kinds, list, listModel, log, quiet, register, replace } from './subjects.ts';

const power = { ...quiet, faults: ['power'] } as const;
const unflushedName = register((dir, text) => replace(dir, 'value', text, { names: false }));

describe('finding kinds', () => {
  test('a correct subject passes exhaustively under the default faults', async () => {
    const report = await check(list(), quiet);
    expect(report).toMatchObject({ verdict: 'pass', exhaustive: true, bound: null, warnings: [] });
    expect(Object.entries(report.injected).filter(([, count]) => count > 0)).toHaveLength(4);
  });

  test('lost: an earlier state comes back', async () => {
    expect(kinds(await check(unflushedName, power))).toEqual(['lost']);
  });

  test('unrecoverable: read throws', async () => {
    const inPlace = register((dir, text) => fs.writeFileSync(`${dir}/value`, text, { flush: true }));
    const { findings } = await check(inPlace, { ...quiet, faults: ['kill'] });
    expect(findings).toMatchObject([
      { kind: 'unrecoverable', fault: 'kill', actual: expect.stringMatching(/read threw SyntaxError/) },
    ]);
  });

  test('unrecoverable: open hangs', async () => {
    const subject = {
      ...register(),
      open: ({ dir }) => (fs.existsSync(`${dir}/value.tmp`) ? new Promise(() => {}) : dir),
    };
    const { findings } = await check(subject, { ...quiet, faults: ['kill'] });
    expect(findings).toMatchObject([{ kind: 'unrecoverable', actual: 'open hangs' }]);
  });

  test('partial: two files change in two steps', async () => {
    const subject = {
      setup: ({ dir }) => ['x', 'y'].forEach((name) => fs.writeFileSync(`${dir}/${name}`, '0')),
      open: ({ dir }) => dir,
      operations: ['1'],
      apply: (dir, text) => ['x', 'y'].forEach((name) => replace(dir, name, text)),
      read: (dir) => ['x', 'y'].map((name) => fs.readFileSync(`${dir}/${name}`, 'utf8')),
    };
    expect((await check(subject, power)).findings).toMatchObject([{ kind: 'partial', actual: '["1", "0"]' }]);
  });

  test.for([undefined, listModel])('duplicated: a retry counts twice (model: %o)', async (model) => {
    expect(kinds(await check({ ...list(), model, idempotent: true }, power))).toEqual(['duplicated']);
    const once = list((items, item) => (items.includes(item) ? items : [...items, item]));
    expect(
      await check({ ...once, model, idempotent: true }, { ...quiet, depth: 2, faults: ['power', 'kill'] }),
    ).toMatchObject({ verdict: 'pass', exhaustive: true });
  });

  test('a state that an operation in flight would also give is still lost before that begins', async () => {
    const subject = {
      ...register((dir, text) => replace(dir, 'value', text, { names: text === '"first"' })),
      operations: ['second', 'first'],
    };
    expect(kinds(await check(subject, power))).toEqual(['lost']);
  });
});

describe('promises', () => {
  test('atomic accepts an earlier whole state, and no torn one', async () => {
    expect((await check(unflushedName, { ...power, promise: 'atomic' })).verdict).toBe('pass');
    const torn = register((dir, text) => replace(dir, 'value', text, { data: false }));
    expect(kinds(await check(torn, { ...power, promise: 'atomic' }))).toEqual(['unrecoverable']);
  });

  test('a function gets the state and the durable ones', async () => {
    const seen = new Set();
    const promise = (state, allowed) => (seen.add(JSON.stringify([state, allowed])), true);
    expect((await check(unflushedName, { ...power, promise })).verdict).toBe('pass');
    expect(seen).toContain('["first",["second","third"]]');
    expect(kinds(await check(unflushedName, { ...power, promise: async (state) => state !== 'second' }))).toContain(
      'partial',
    );
  });

  test('after a dropped flush or a changed byte a refusal is right, and a wrong state is not', async () => {
    const dropped = await check(register(), { ...quiet, faults: ['lost-flush'] });
    expect(dropped).toMatchObject({ verdict: 'pass', exhaustive: true });
    expect(dropped.injected['lost-flush']).toBeGreaterThan(0);
    const changed = await check(register(), { ...quiet, faults: ['corrupt'] });
    expect(changed).toMatchObject({ exhaustive: false, findings: [{ kind: 'partial', fault: 'corrupt' }] });
  });
});

describe('the follow-up write', () => {
  test('catches a log that appends behind a torn tail', async () => {
    const { findings } = await check(log({ trims: false }), power);
    expect(findings).toMatchObject([{ kind: 'lost' }]);
    expect(findings[0]!.history.at(-1)!.type).toBe('follow-up');
    expect((await check(log({ trims: true }), power)).verdict).toBe('pass');
  });

  test('catches a leftover that only the next write trips over, though read never looks at it', async () => {
    const subject = register((dir, text) => {
      fs.writeFileSync(`${dir}/lock`, '', { flag: 'wx' });
      fs.unlinkSync(`${dir}/lock`);
      replace(dir, 'value', text);
    });
    expect((await check(subject, power)).findings).toMatchObject([
      { kind: 'unrecoverable', actual: expect.stringMatching(/EEXIST/) },
    ]);
  });

  test('an operation that read cannot see is not held against the next one', async () => {
    const subject = {
      open: ({ dir }) => dir,
      operations: ['make', 'fill'],
      apply(dir, step) {
        if (step === 'make') fs.mkdirSync(`${dir}/table`);
        else replace(`${dir}/table`, 'row', 'x');
        flush(dir);
      },
      read: (dir) => fs.existsSync(`${dir}/table/row`),
    };
    expect(await check(subject, { ...quiet, depth: 2, faults: ['power', 'kill'] })).toMatchObject({ findings: [] });
  });
});

describe('after a crash', () => {
  test('an operation that read cannot see must work again', async () => {
    const compacting = (flag) => ({
      ...list(),
      operations: ['a', 'compact', 'b'],
      apply(dir, item) {
        if (item !== 'compact') return list().apply(dir, item);
        fs.writeFileSync(`${dir}/compacted`, fs.readFileSync(`${dir}/value`), { flag });
        fs.renameSync(`${dir}/compacted`, `${dir}/value`);
      },
    });
    expect(kinds(await check(compacting('wx'), { ...quiet, faults: ['kill'] }))).toEqual(['unrecoverable']);
    expect(kinds(await check(compacting('w'), { ...quiet, faults: ['kill'] }))).toEqual([]);
  });

  test('only the operation in flight is retried, not one that failed', async () => {
    const subject = { ...list((items, item) => (items.at(-1) === item ? items : [...items, item])), idempotent: true };
    expect((await check(subject, quiet)).findings).toEqual([]);
  });

  test('an I/O fault can strike a recovery that writes, at depth 1', async () => {
    const open = ({ dir }) => {
      if (fs.existsSync(`${dir}/value.tmp`))
        fs.writeFileSync(`${dir}/value`, fs.readFileSync(`${dir}/value`), { flush: true });
      return dir;
    };
    const subject = { ...register(), open };
    expect((await check(subject, { ...quiet, faults: ['kill'] })).findings).toEqual([]);
    const { findings } = await check(subject, { ...quiet, faults: ['kill', 'enospc:path=value:call=write'] });
    expect(findings).toMatchObject([{ kind: 'unrecoverable', faults: ['enospc', 'kill'] }]);
  });

  test('a history goes on from the earlier state that a custom promise accepted', async () => {
    const subject = {
      ...list(),
      apply: (dir, item) => replace(dir, 'value', JSON.stringify([...list().read(dir), item]), { names: false }),
    };
    const promise = (state) => 'abc'.startsWith(state.join(''));
    expect((await check(subject, { ...power, depth: 2, promise })).findings).toEqual([]);
  });

  test('a promise that throws rejects the state', async () => {
    const promise = (state, allowed) => (expect(allowed).toContain(state), true);
    expect(kinds(await check(unflushedName, { ...power, promise }))).toEqual(['lost']);
  });
});

describe('expected states', () => {
  test('a failed operation may be missing while later ones stand', async () => {
    const states = await outcomes(list(), { faults: ['eio'] });
    expect(states.map(({ state }) => state.join(''))).toEqual(expect.arrayContaining(['bc', 'ac', 'ab', 'abc']));
  });

  test('a model may change the state that it is given, and the subject its operation', async () => {
    const subject = {
      ...list((items, operation) => [...items, operation.pop()]),
      operations: [['a'], ['b']],
      model: { initial: [], step: (items, operation) => (items.push(operation.pop()), items) },
    };
    expect((await check(subject, quiet)).verdict).toBe('pass');
  });

  test('times and random ids in a learned state raise no alarm', async () => {
    const subject = list((items, item) => [
      ...items,
      { item, at: Date.now(), id: crypto.randomUUID(), pid: process.pid },
    ]);
    expect((await check(subject, quiet)).findings).toEqual([]);
    expect((await check(subject, { ...quiet, depth: 2, faults: ['kill'] })).findings).toEqual([]);
  });

  describe('volatile values that a fault shifts', () => {
    const load = (dir, name = 'value') => JSON.parse(fs.readFileSync(`${dir}/${name}`, 'utf8'));
    const two = { ...list(), operations: ['a', 'b'] };
    const add = (dir, entry) => replace(dir, 'value', JSON.stringify([...load(dir), entry]));
    /** Ids come from a prefix that each start draws, and a counter. */
    const pooled = (apply) => ({
      ...two,
      open: ({ dir }) => ({ dir, prefix: crypto.randomUUID(), drawn: 0 }),
      apply: (system, item) => apply(system.dir, item, `${system.prefix}-${system.drawn++}`),
      read: ({ dir }) => load(dir),
    });
    const delayed = {
      ...two,
      async apply(dir, item) {
        await new Promise((resolve) => setTimeout(resolve, 100));
        add(dir, { item, at: new Date() });
      },
    };

    test.for(Object.entries({ pooled: pooled((dir, item, id) => add(dir, { item, id })), delayed }))(
      'raise no alarm: %s',
      async ([, subject]) => {
        expect(await check(subject, quiet)).toMatchObject({ findings: [], warnings: [expect.stringMatching(/shift/)] });
      },
    );

    test('hide no lost write, even one that changes only a stamp', async () => {
      const subject = pooled((dir, _, id) => replace(dir, 'value', JSON.stringify(id), { names: false }));
      const stamped = {
        ...subject,
        setup: ({ dir }) => fs.writeFileSync(`${dir}/value`, `"${crypto.randomUUID()}-0"`),
      };
      expect(kinds(await check(stamped, power))).toContain('lost');
    });

    test('hide no old stamp beside a new state', async () => {
      const subject = {
        ...pooled((dir, item, id) => (add(dir, item), replace(dir, 'id', JSON.stringify(id)))),
        setup: ({ dir }) => (two.setup({ dir }), fs.writeFileSync(`${dir}/id`, `"${crypto.randomUUID()}-0"`)),
        read: ({ dir }) => [load(dir), load(dir, 'id')],
      };
      expect(kinds(await check(subject, { ...quiet, faults: ['kill'] }))).toEqual(['partial']);
    });
  });

  test('operations that come out of turn still get times of their own', async () => {
    const subject = {
      open: ({ dir }) => dir,
      operations: ['z', 'a'],
      apply: (dir, item) => replace(dir, String(Date.now()), item),
      read: (dir) =>
        fs.readdirSync(dir).flatMap((name) => (name.endsWith('.tmp') ? [] : fs.readFileSync(`${dir}/${name}`, 'utf8'))),
    };
    expect((await check(subject, { ...quiet, faults: ['eio'] })).findings).toEqual([]);
  });

  test('background work is checked, even if `close` would cancel it', async () => {
    const saving = (save) => ({
      ...register(),
      open: ({ dir }) => ({ dir, timer: setTimeout(() => save(dir, fs.readFileSync(`${dir}/value`)), 1000) }),
      apply: ({ dir }, value) => register().apply(dir, value),
      read: ({ dir }) => register().read(dir),
      close: ({ timer }) => clearTimeout(timer),
    });
    const kill = { ...quiet, faults: ['kill'] } as const;
    expect(
      kinds(
        await check(
          saving((dir, text) => fs.writeFileSync(`${dir}/value`, text)),
          kill,
        ),
      ),
    ).toEqual(['unrecoverable']);
    expect(
      kinds(
        await check(
          saving((dir, text) => replace(dir, 'value', text)),
          kill,
        ),
      ),
    ).toEqual([]);
  });

  test('a write on a timer is part of the learned state', async () => {
    const subject = {
      ...list(),
      open: ({ dir }) => ({ dir, items: list().read(dir) }),
      apply(system, item) {
        system.items.push(item);
        clearTimeout(system.timer);
        system.timer = setTimeout(() => replace(system.dir, 'value', JSON.stringify(system.items)), 100);
      },
      read: ({ dir }) => list().read(dir),
    };
    const kill = { ...quiet, faults: ['kill'] } as const;
    expect((await check(subject, kill)).findings).toMatchObject([{ kind: 'lost', pattern: 'acknowledged early' }]);
    expect(kinds(await check(subject, { ...kill, promise: 'atomic' }))).toEqual([]);
  });

  test('where `read` cannot tell which operation is next, one of them must work on each disk', async () => {
    const subject = (flushes) => ({
      open: ({ dir }) => dir,
      operations: ['mkdir', 'put'],
      apply(dir, operation) {
        if (operation === 'mkdir') fs.mkdirSync(`${dir}/box`);
        else fs.renameSync(`${dir}/box`, `${dir}/item`);
        if (flushes || operation === 'put') flush(dir);
      },
      read: (dir) => fs.existsSync(`${dir}/item`),
    });
    expect(kinds(await check(subject(true), power))).toEqual([]);
    expect(kinds(await check(subject(false), power))).toEqual(['unrecoverable']);
  });

  test('a retry counts twice where its marker is written after its effect', async () => {
    const apply = (dir, item) => {
      if (fs.existsSync(`${dir}/${item}`)) return;
      list().apply(dir, item);
      fs.writeFileSync(`${dir}/${item}`, '');
    };
    expect(kinds(await check({ ...list(), apply, idempotent: true }, { ...quiet, faults: ['kill'] }))).toEqual([
      'duplicated',
    ]);
  });

  test('a changed byte is found wherever it lies in a short file', async () => {
    const padding = 'x'.repeat(100);
    const subject = {
      setup: ({ dir }) => fs.writeFileSync(`${dir}/value`, `${padding}0${padding}`),
      open: ({ dir }) => dir,
      operations: [4],
      apply: (dir, digit) => replace(dir, 'value', `${padding}${digit}${padding}`),
      read: (dir) => /^x{100}(\d)x{100}$/.exec(fs.readFileSync(`${dir}/value`, 'utf8'))![1],
    };
    expect(kinds(await check(subject, { ...quiet, faults: ['corrupt'] }))).toEqual(['partial']);
  });

  test('Maps, Sets and Buffers are compared by content', async () => {
    for (const wrap of [
      (it) => new Map([[1, it]]),
      (it) => new Set([it]),
      (it) => Buffer.from(it),
      (it) => new URL(`file:///${it}`),
      (it) => Object.assign([1], { it }),
      (it) =>
        new (class {
          shown = 1;
          toJSON() {
            return { it };
          }
        })(),
    ]) {
      const subject = { ...unflushedName, read: (dir) => wrap(unflushedName.read(dir)) };
      expect(kinds(await check(subject, power))).toEqual(['lost']);
    }
  });

  test('a state that never changes gets a warning', async () => {
    const { warnings } = await check({ ...unflushedName, read() {} }, power);
    expect(warnings).toEqual([expect.stringContaining('No operation changes')]);
  });
});

describe('depth', () => {
  test('what a recovery showed may vanish until an operation is acknowledged', async () => {
    expect(await check(list(), { ...quiet, depth: 2, faults: ['power', 'kill'] })).toMatchObject({
      verdict: 'pass',
      exhaustive: true,
    });
  });

  test('a power cut takes back what a killed process left unflushed', async () => {
    const trusting = register(
      (dir, text) => fs.readFileSync(`${dir}/value`, 'utf8') === text || replace(dir, 'value', text),
    );
    const subject = { ...trusting, idempotent: true };
    expect((await check(subject, { ...quiet, depth: 1, faults: ['power', 'kill'] })).verdict).toBe('pass');
    expect((await check(subject, { ...power, depth: 2 })).verdict).toBe('pass');
    const { findings } = await check(subject, { ...quiet, depth: 2, faults: ['power', 'kill'] });
    expect(findings).toMatchObject([
      { kind: 'lost', faults: ['kill', 'power'], flushes: [{ target: 'directory', atOpen: true }] },
    ]);
  });
});

describe('concurrency', () => {
  const { readFile, writeFile, rename, open } = fs.promises;
  async function add({ dir }, item) {
    const items = JSON.parse(await readFile(`${dir}/value`, 'utf8'));
    await writeFile(`${dir}/${item}.tmp`, JSON.stringify([...items, item]), { flush: true });
    await rename(`${dir}/${item}.tmp`, `${dir}/value`);
    const handle = await open(dir);
    await handle.sync().finally(() => handle.close());
  }
  const base = {
    ...list(),
    open: ({ dir }) => ({ dir, queue: Promise.resolve() }),
    read: ({ dir }) => list().read(dir),
    concurrency: 2,
  };

  test('overlapping updates lose one another', async () => {
    expect((await check({ ...base, apply: add }, { ...power, first: true })).verdict).toBe('fail');
  });

  test('any order of overlapping operations is accepted', async () => {
    async function apply(system, item) {
      await fs.promises.stat(system.dir);
      await (system.queue = system.queue.then(() => add(system, item)));
    }
    const subject = { ...base, operations: ['a', 'b'], apply };
    expect(await check(subject, power)).toMatchObject({ verdict: 'pass', exhaustive: true });
    expect(await outcomes(subject, power)).toContainEqual({ acknowledged: 2, state: ['b', 'a'] });
  });
});

test('assert throws the readable report, and returns a passing one', async () => {
  await expect(assert(unflushedName, power)).rejects.toThrow(/acknowledged write is lost/);
  expect((await assert(register(), power)).verdict).toBe('pass');
});
