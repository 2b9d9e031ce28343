import { randomBytes, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CAVEATS } from '../../base/caveats.ts';
import { check, outcomes } from '../../index.ts';
import { quiet, register, replace } from './subjects.ts';

const sound = register((dir, text) => replace(dir, 'value', text));
const codesOf = async (subject, options = {}) =>
  (await check(subject, { ...quiet, faults: ['kill'], ...options })).unexplored.map(({ code }) => code);
const kindsOf = async (subject, options = {}) =>
  (await check(subject, { ...quiet, ...options })).findings.map(({ kind }) => kind);
const textOf = (file, otherwise = '') => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : otherwise);

test('the manual lists every code, and no other', () => {
  const page = fs.readFileSync(new URL('../../docs/unexplored.md', import.meta.url), 'utf8');
  const listed = page.match(/^\| `[^|]+/gm).flatMap((cell) => cell.match(/[a-z-]+/g));
  const codes = Object.keys(CAVEATS).filter((code) => CAVEATS[code] !== 'warning');
  expect(new Set(listed)).toEqual(new Set(codes));
});

test('a plain correct program leaves nothing unexplored, and passes under strict', async () => {
  expect(await check(sound, { ...quiet, strict: true })).toMatchObject({ exhaustive: true, unexplored: [] });
});

describe('state that the comparison cannot see', () => {
  class Open {
    constructor(text) {
      this.text = text;
    }
    shout() {}
  }
  class Getter extends Open {
    get more() {
      return 1;
    }
  }
  class Private extends Open {
    #more = 1;
    more() {
      return this.#more;
    }
  }
  class Told extends Private {
    toJSON() {
      return [this.text, this.more()];
    }
  }
  test.for<[string, (text: string) => unknown, string[]]>([
    ['public fields', (text) => new Open(text), []],
    ['a toJSON', (text) => new Told(text), []],
    ['built-in types', (text) => [new Date(0), Buffer.from(text), new Set([/a/]), new Error('e')], []],
    ['a getter', (text) => new Map([[1, new Getter(text)]]), ['hidden-state']],
    ['a private field', (text) => [new Private(text)], ['hidden-state']],
    ['a closure', (text) => ({ text, more: () => text }), ['hidden-state']],
    ['a hidden field', (text) => Object.defineProperty({ text }, 'more', { value: text }), ['hidden-state']],
    ['nothing', () => undefined, ['constant-state']],
  ])('%s', async ([, wrap, codes]) => {
    expect(await codesOf({ ...sound, model: undefined, read: (system) => wrap(sound.read(system)) })).toEqual(codes);
  });
});

test('strict makes no verdict of a pass that left something out, and outcomes still lists it', async () => {
  const blind = { ...sound, model: undefined, read() {} };
  expect(await check(blind, quiet)).toMatchObject({ verdict: 'pass', bound: { reason: 'unexplored' } });
  await expect(check(blind, { ...quiet, strict: true })).rejects.toThrow(/constant-state.*strict/);
  await expect(check(sound, { ...quiet, strict: true, states: 3 })).rejects.toThrow(/limit on states/);
  expect(await outcomes(blind, { faults: ['kill'] })).not.toEqual([]);
});

test('a check in which no fault applied has no verdict', async () => {
  await expect(check(sound, { ...quiet, faults: ['power:path=*.jsn'] })).rejects.toThrow(/No fault applied/);
});

test('each class has a turn when time runs out, and a limit on states says which had none', async () => {
  const { injected, unexplored, bound } = await check(sound, { ...quiet, budget: 1e-6 });
  expect([Object.values(injected).includes(0), unexplored, bound?.reason]).toEqual([false, [], 'budget']);
  expect(await codesOf(sound, { faults: ['kill', 'eio'], states: 1 })).toEqual(['fault-not-reached']);
});

test('a promise may give a thenable, but not an empty list', async () => {
  const inPlace = register((dir, text) => fs.writeFileSync(`${dir}/value`, text));
  // oxlint-disable-next-line unicorn/no-thenable
  const thenable = (state, allowed) => ({ then: (resolve) => resolve(allowed.includes(state)) });
  expect(await kindsOf(inPlace, { promise: thenable, faults: ['kill'] })).not.toEqual([]);
  const list = (state, allowed) => allowed.filter((one) => one === state);
  await expect(check(inPlace, { ...quiet, promise: list })).rejects.toThrow(/empty list/);
});

describe('random ids', () => {
  test('half of one and half of another is partial', async () => {
    const keys = {
      open: ({ dir }) => dir,
      operations: [1, 2],
      apply(dir, version) {
        const record = String(version).padEnd(496) + randomBytes(16).toString('hex');
        if (version === 1) replace(dir, 'key', record);
        else fs.writeFileSync(`${dir}/key`, Buffer.from(record), { flag: 'r+', flush: true });
      },
      read: (dir) => [textOf(`${dir}/key`).slice(0, 1), textOf(`${dir}/key`).slice(496)],
    };
    const { findings } = await check(keys, { ...quiet, faults: ['power'] });
    expect(findings.map(({ kind }) => kind)).toContain('partial');
  });

  test('one that recovery draws anew after it was acknowledged is not a shifted one', async () => {
    const regenerating = {
      open(environment) {
        const { dir } = environment;
        if (fs.existsSync(`${dir}/user`) && textOf(`${dir}/id`).length !== 36) replace(dir, 'id', randomUUID());
        return dir;
      },
      operations: ['sign up'],
      apply(dir) {
        fs.writeFileSync(`${dir}/id`, randomUUID());
        replace(dir, 'user', 'me');
      },
      read: (dir) => (fs.existsSync(`${dir}/user`) ? textOf(`${dir}/id`) : null),
    };
    expect(await kindsOf(regenerating, { faults: ['power'] })).toEqual(['partial']);
  });
});

test.for([true, false])('an open that destroys what it read (%s) fails a second restart', async (destroys) => {
  const consuming = {
    ...sound,
    open({ dir }) {
      const system = { dir, text: textOf(`${dir}/value`) };
      if (destroys) fs.rmSync(`${dir}/value`, { force: true });
      return system;
    },
    apply(system, text) {
      replace(system.dir, 'value', text);
      system.text = text;
    },
    read: ({ text }) => text,
  };
  expect((await kindsOf(consuming, { faults: ['kill'] })).length > 0).toBe(destroys);
});

describe('leftovers that only the next operation looks at', () => {
  const staging = (names, isFatal) => ({
    open: ({ dir }) => dir,
    operations: ['one'],
    apply(dir, text) {
      if (isFatal(names.map((name) => fs.existsSync(`${dir}/${name}`)))) throw new Error('confused');
      for (const name of names) fs.mkdirSync(`${dir}/${name}`, { recursive: true });
      replace(dir, 'value', text);
    },
    read: (dir) => textOf(`${dir}/value`),
  });
  test('every mix of a few is tried', async () => {
    const subject = staging(['a', 'b', 'c'], ([a, b, c]) => a && !b && c);
    expect(await kindsOf(subject, { faults: ['power'] })).toEqual(['unrecoverable']);
  });
  test('too many are owned up to, if their bytes are read', async () => {
    const names = 'abcdefg'.split('');
    const replacing = staging(names, () => false);
    const reading = {
      ...replacing,
      apply(dir, text) {
        for (const name of names) if (textOf(`${dir}/${name}`) !== name) fs.writeFileSync(`${dir}/${name}`, name);
        replace(dir, 'value', text);
      },
    };
    expect(await codesOf(replacing, { faults: ['power'] })).toEqual([]);
    expect(await codesOf(reading, { faults: ['power'] })).toEqual(['leftover-mixes']);
  });
});

test.for([false, true])('a log that builds on pages of a failed fsync, rewriting them: %s', async (rewrites) => {
  const RECORD = 4096;
  const log = {
    setup: ({ dir }) => fs.writeFileSync(`${dir}/log`, ''),
    open({ dir }) {
      const bytes = fs.readFileSync(`${dir}/log`, 'latin1');
      const items = Array.from(bytes.matchAll(/([ab])\1{4095}/gy), ([, item]) => item);
      const fd = fs.openSync(`${dir}/log`, 'r+');
      if (rewrites) fs.writeSync(fd, bytes.slice(0, items.length * RECORD), 0);
      fs.fsyncSync(fd);
      return { fd, items, hasFailed: false };
    },
    operations: ['a', 'b'],
    apply(system, item) {
      if (system.hasFailed) throw new Error('reopen the log');
      system.hasFailed = true;
      fs.writeSync(system.fd, item.repeat(RECORD), system.items.length * RECORD);
      fs.fsyncSync(system.fd);
      system.hasFailed = false;
      system.items.push(item);
    },
    read: ({ items }) => items,
  };
  expect(await kindsOf(log, { faults: ['eio:call=fsync'] })).toEqual(rewrites ? [] : ['lost']);
});
