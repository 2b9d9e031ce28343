import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { digestOf } from '../../base/digest.ts';
import { canonicalJson } from '../../formats/json.ts';
import { readReplay, writeReplays } from '../../formats/replay.ts';
import { project } from '../cli/support.ts';

const RELEASED = new URL('../release/fixtures/0.1.0/replays/', import.meta.url);
const released = readdirSync(RELEASED).map((name) => JSON.parse(readFileSync(new URL(name, RELEASED), 'utf8')));
const readSorted = (content) => readReplay(`${project({ 'r.json': canonicalJson(content) }).dir}/r.json`);

const { checksum: _, ...first } = released[0];
const generated = { ...first, workload: { ...first.workload, values: [{ type: 'put', key: { b: 1, a: 2 }, at: 3 }] } };

test.for(released)('a released file whose keys were sorted is read, unless it was changed too (%#)', (content) => {
  expect(readSorted(content).boots).toEqual(content.boots);
  expect(() => readSorted({ ...content, calls: 'other' })).toThrow(/checksum/);
});

test('so is one with generated values', () => {
  const content = { ...generated, checksum: digestOf(JSON.stringify(generated)) };
  expect(readSorted(content).workload).toEqual(generated.workload);
});

test('so is a new file, which the first release can still sum', () => {
  const { checksum, ...summed } = JSON.parse(readFileSync(writeReplays([generated], project().dir).paths[0], 'utf8'));
  expect(checksum).toBe(digestOf(JSON.stringify(summed)));
  expect(readSorted({ ...summed, checksum }).workload).toEqual(generated.workload);
  expect(() => readSorted({ ...summed, checksum, calls: 'other' })).toThrow(/checksum/);
});
