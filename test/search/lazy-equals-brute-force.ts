import fs from 'node:fs';
import { crc32 } from 'node:zlib';
import fc from 'fast-check';
import { expect } from 'vitest';
import { PROFILES, type ProfileName } from '../../faults/profiles.ts';
import { outcomes } from '../../index.ts';
import { perform, type Call } from '../profiles/calls.ts';
import { afterPowerCut, effectsOf, machineOf, TooMany, treeOf, type Machine, type Tree } from './brute-force.ts';

const FILES = ['a', 'b', 'd/c', 'e/f'];
const MOST_STATES = 3000;

/** What recovery looks at, in order: laziness depends on it. */
type Look = { path: string; at?: number };

function arbitraries(profile: ProfileName) {
  const block = PROFILES[profile].guarantees.includes('whole-pages') ? 4096 : 512;
  const file = fc.constantFrom('a', 'a', 'b', 'b', ...FILES);
  const data = { path: file, fill: fc.constantFrom('p', 'q'), length: fc.constantFrom(1, 3, 3, block, block + 2) };
  const call: fc.Arbitrary<Call> = fc.oneof(
    fc.record({ op: fc.constantFrom('writeFile', 'append'), ...data }),
    fc.record({
      op: fc.constantFrom('pwrite', 'append'),
      ...data,
      offset: fc.constantFrom(0, 2, block - 1, block + 5),
    }),
    fc.record({ op: fc.constantFrom('truncate', 'unlink'), path: file, length: fc.constantFrom(0, 2, block + 1) }),
    fc.record({ op: fc.constantFrom('rename', 'rename', 'link'), path: file, to: file }),
    fc.record({ op: fc.constant('fsync'), path: fc.constantFrom('.', 'd', 'e', 'a', 'b', ...FILES) }),
    fc.oneof(fc.constant({ op: 'mkdir', path: 'e' }), fc.record({ op: fc.constant('rename'), path: file, to: file })),
  );
  const look = fc.record(
    { path: file, at: fc.constantFrom(0, 1, 4, block - 1, block + 1) },
    { requiredKeys: ['path'] },
  );
  const everything = FILES.map((path): Look => ({ path }));
  return { call, looks: fc.oneof(fc.constant(everything), fc.array(look, { minLength: 1, maxLength: 4 })) };
}

const START: Tree = { a: Buffer.from('AAAAA'), d: null, 'd/c': Buffer.from('CC') };
const summary = (bytes: Buffer | undefined | null) => (bytes ? `${bytes.length}:${crc32(bytes)}` : 'none');

function lookAtDisk(dir: string, { path, at }: Look) {
  if (!fs.existsSync(`${dir}/${path}`)) return summary(undefined);
  if (at === undefined) return summary(fs.readFileSync(`${dir}/${path}`));
  const [fd, bytes] = [fs.openSync(`${dir}/${path}`, 'r'), Buffer.alloc(2)];
  return summary(bytes.subarray(0, fs.readSync(fd, bytes, 0, 2, at)));
}

function attempt(dir: string, call: Call) {
  try {
    perform(dir, call);
  } catch (error) {
    if (!['ENOENT', 'EEXIST'].includes((error as { code: string }).code)) throw error;
  }
}

async function lazily(profile: ProfileName, depth: number, program: Call[], recovery: Call[], looks: Look[]) {
  let firstStart: number | undefined;
  const found = await outcomes(
    {
      setup({ dir }) {
        for (const [path, bytes] of Object.entries(START)) {
          if (bytes) fs.writeFileSync(`${dir}/${path}`, bytes);
          else fs.mkdirSync(`${dir}/${path}`);
        }
      },
      open({ dir }) {
        const isFirst = (firstStart ??= Date.now()) === Date.now();
        const seen = isFirst ? '' : looks.map((look) => lookAtDisk(dir, look)).join();
        if (!isFirst) for (const call of recovery) attempt(dir, call);
        return { dir, isFirst, seen };
      },
      operations: program,
      apply: ({ dir, isFirst }, call) => isFirst && attempt(dir, call),
      read: ({ seen }) => seen,
    },
    // The reference knows crashes, and none of the quirks of a running system.
    { fs: { name: profile, guarantees: PROFILES[profile].guarantees }, depth, faults: ['power', 'kill'], budget: 600 },
  );
  return new Set(found.map(({ acknowledged, state }) => `${depth === 1 ? acknowledged : ''} ${state}`));
}

function byBruteForce(profile: ProfileName, depth: number, program: Call[], recovery: Call[], looks: Look[]) {
  const found = new Set<string>();
  let states = 0;
  const crashThroughout = (start: Machine, calls: Call[], crashesLeft: number) => {
    const crash = (machine: Machine, acknowledged: number) => {
      for (const left of [machine, ...afterPowerCut(machine, PROFILES[profile].guarantees)]) {
        if (++states > MOST_STATES) throw new TooMany();
        const tree = treeOf(left);
        const seen = looks.map(({ path, at }) =>
          summary(at === undefined ? tree[path] : tree[path]?.subarray(at, at + 2)),
        );
        found.add(`${depth === 1 ? acknowledged : ''} ${seen.join()}`);
        if (crashesLeft > 1) crashThroughout(left, recovery, crashesLeft - 1);
      }
    };
    let machine = start;
    crash(machine, 0);
    calls.forEach((call, acknowledged) => {
      for (machine of effectsOf(machine, call)) crash(machine, acknowledged);
      crash(machine, acknowledged + 1);
    });
  };
  crashThroughout(machineOf(START), program, depth);
  return found;
}

/** On seeded random programs, the lazy search and brute force reach exactly the same outcomes. */
export async function lazyEqualsBruteForce(profile: ProfileName, depth: number, numRuns: number, seed: number) {
  const { call, looks } = arbitraries(profile);
  const program = fc.array(call, { minLength: 2, maxLength: depth === 1 ? 6 : 3, size: 'max' });
  const recovery = fc.array(call, { minLength: depth - 1, maxLength: 2 * (depth - 1), size: 'max' });
  const property = fc.asyncProperty(program, recovery, looks, async (...given) => {
    let expected;
    try {
      expected = byBruteForce(profile, depth, ...given);
    } catch (error) {
      if (!(error instanceof TooMany)) throw error;
    }
    fc.pre(expected !== undefined && given[0].some((one) => effectsOf(machineOf(START), one).length > 0));
    expect(await lazily(profile, depth, ...given)).toEqual(expected);
  });
  await fc.assert(property, { numRuns, seed, unbiased: true });
}
