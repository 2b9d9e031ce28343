import { expect, test } from 'vitest';
import { REMEDIES } from '../../diagnosis/causes/remedies.ts';
import { check, replay } from '../../index.ts';
import { scratch } from '../scale/command.ts';
import { mistakes } from './fixtures/mistakes.ts';
import { rowsOf } from './tables.ts';

// The mistake, the call that is named, and under each class the symptoms of the one finding that it gives.
const CASES = {
  'overwrite in place': [
    ['writeFile', 'truncate of data', { kill: 'empty', power: 'zeros', enospc: 'empty', eio: 'empty' }],
    ['write at 0, then truncate', 'write of data', { kill: '', power: '' }],
    ['pages overwritten', 'write of data', { power: '', eio: '' }],
    ['copy over the file', 'of data', { kill: 'empty', enospc: 'missing' }],
    ['backup, then writeFile', 'truncate of data', { kill: 'empty', power: 'zeros' }],
    ['write stream', 'truncate of data', { kill: 'empty' }],
    ['unlink, then writeFile', 'of data', { kill: 'missing', power: 'zeros', enospc: 'missing' }],
    ['new file under its own name', 'create of one', { kill: 'empty', power: 'zeros', enospc: 'empty' }],
    ['rewrite on open', 'truncate of data', { kill: 'empty', enospc: 'empty' }],
    ['rewrite on close', 'truncate of data', { kill: 'empty', enospc: 'empty' }],
  ],
  'unlink before rename': [
    ['unlink, rename', 'unlink of data', { kill: 'missing', power: 'missing', eio: 'missing' }],
    ['unlink, write, rename', 'unlink of data', { kill: 'missing', enospc: 'missing' }],
    ['move aside, rename', 'rename to data.bak', { kill: 'missing', eio: 'missing' }],
    ['unlink, symlink', 'unlink of data', { kill: 'missing' }],
    ['remove a folder, rename', 'unlink of live/data', { kill: 'missing', power: 'missing' }],
  ],
  'short write ignored': [
    ['one write, rename', 'write of tmp', { enospc: 'truncated' }],
    ['one write to a log', 'write of log', { enospc: 'truncated' }],
  ],
  'error ignored': [
    ['write error swallowed', 'write of tmp', { enospc: 'empty', eio: 'empty' }],
    ['write stream', 'write of data', { enospc: 'empty', eio: 'empty' }],
    ['rename in finally', 'write of tmp', { enospc: 'empty' }],
    ['fsync error swallowed', 'fsync of log', { eio: 'zeros' }],
  ],
  'fsync retried': [['fsync in a loop', 'fsync of log', { eio: 'zeros' }]],
  'torn append': [
    ['strict log', 'write of log', { power: 'zeros', enospc: 'truncated', eio: 'zeros' }],
    ['strict log, made by the first entry', 'write of log', { power: 'zeros', enospc: 'truncated' }],
    ['strict log, one entry', 'write of log', { power: 'zeros' }],
    ['strict log, two writes', 'write of log', { kill: 'truncated', enospc: 'truncated' }],
  ],
  'torn tail kept': [
    ['forgiving log', 'write of log', { power: 'zeros', enospc: 'truncated', eio: 'zeros' }],
    ['forgiving log, two writes', 'write of log', { kill: 'truncated' }],
    ['append retried whole', 'write of log', { enospc: ['truncated', ''] }],
  ],
  'leftover file': [
    ['temporary file listed', 'create of tmp', { enospc: '', eio: '' }],
    ['temporary file made with wx', 'create of tmp', { kill: '', enospc: '' }],
    ['temporary file appended to', 'create of tmp', { kill: '', enospc: '' }],
    ['lock file', 'create of lock', { kill: '', power: '', enospc: '' }],
    ['lock folder', 'mkdir of lock', { kill: '', eio: '' }],
  ],
  'half-made start': [['first start', 'mkdir of db', { kill: '', power: '', enospc: '', eio: '' }]],
  'several steps': [['two files, each replaced', 'rename to a', { kill: '', power: '', enospc: '' }]],
  'wrong order': [['pointer before its target', 'rename to data', { kill: '', eio: '' }]],
  'acknowledged early': [
    ['write on a timer', 'write of tmp', { kill: '', power: '' }],
    ['write not awaited', 'write of tmp', { kill: '' }],
    ['saved on close', 'write of tmp', { kill: '', power: '', enospc: '' }],
  ],
  'missing flush': [['rename not flushed', 'rename to data', { power: '' }]],
};

const findingsOf = async (name, options) =>
  (await check(mistakes[name], { out: false, states: 600, ...options })).findings;

test.for(Object.entries(CASES).flatMap(([pattern, rows]) => rows.map((row) => [pattern, ...row])))(
  '%s: %s',
  async ([pattern, name, call, byFault]) => {
    for (const [fault, symptom] of Object.entries(byFault)) {
      const findings = await findingsOf(name, { faults: [fault] });
      const told = findings.map((it) => [it.pattern, it.fix, it.symptoms.map((found) => found.symptom).join()]);
      // One mistake may show as several kinds.
      const distinct = [...new Map(told.map((it) => [it.join(), it])).values()];
      expect(distinct, fault).toEqual([symptom].flat().map((it) => [pattern, expect.stringContaining(call), it]));
    }
  },
);

test('a flush is not offered where it would only turn a torn file into an empty one', async () => {
  const findings = await findingsOf('writeFile, long', { faults: ['power'] });
  expect(new Set(findings.map(({ pattern }) => pattern))).toEqual(new Set(['overwrite in place']));
});

test('a race is blamed on no fault', async () => {
  const racing = await findingsOf('read, wait, replace', {});
  expect(new Set(racing.map(({ pattern }) => pattern))).toEqual(new Set(['race']));
  expect(racing[0].summary).toMatch(/when operations overlap$/);
});

test('nor is a state that no restart brings back', async () => {
  const findings = await findingsOf('never loaded', { faults: ['kill'] });
  expect(findings).toMatchObject([{ pattern: 'not restored', summary: expect.stringMatching(/after any restart$/) }]);
});

test.for(['read, wait, replace', 'never loaded', 'rename not flushed', 'writeFile'])(
  'a replay names the same cause: %s',
  async (name) => {
    for (const { id, pattern, replay: file } of await findingsOf(name, { faults: ['kill', 'power'], out: scratch() }))
      expect((await replay(file, mistakes[name])).findings).toMatchObject([{ id, pattern }]);
  },
);

test('a swallowed error is never taken for an ignored short write', async () => {
  const findings = await findingsOf('every error swallowed', { faults: ['enospc'] });
  expect(new Set(findings.map(({ pattern }) => pattern))).toEqual(new Set(['error ignored']));
});

test.for([
  ['new file not flushed', 'power', 'empty', 'one'],
  ['new file not flushed', 'power', 'zeros', 'one'],
  ['new file not flushed', 'power', 'truncated', 'one'],
  ['new file not flushed', 'power', 'missing', 'one'],
  ['append not flushed', 'power', 'truncated', 'log'],
  ['one write, rename', 'enospc', 'truncated', 'data'],
  ['writeFile', 'enospc', 'empty', 'data'],
])('%s: under %s, a search finds the symptom %s', async ([name, fault, symptom, path]) => {
  const findings = await findingsOf(name, { faults: [fault], symptom });
  expect(findings).not.toEqual([]);
  for (const { symptoms } of findings) expect(symptoms.map((it) => it.symptom)).toContain(symptom);
  expect(findings[0].symptoms).toContainEqual({ symptom, path });
});

test.for([
  ['writeFile', 'kill', 'zeros'],
  ['unlink, rename', 'eio', 'empty'],
  ['two files, each replaced', 'enospc', 'truncated'],
  ['rename not flushed', 'power', 'missing'],
])('%s: under %s, no file that lasts is %s', async ([name, fault, symptom]) => {
  expect(await findingsOf(name, { faults: [fault], symptom })).toEqual([]);
});

test('with a symptom, a profile counts only if it can leave a file that way', async () => {
  const [finding] = await findingsOf('nothing flushed', { faults: ['power'], symptom: 'empty' });
  expect(finding.profiles).toEqual({ ext4: false, 'ext4-writeback': true, xfs: true, btrfs: true });
});

test('docs/gallery.md lists every pattern', () => {
  expect(new Set(rowsOf('gallery.md', 'Pattern').map((row) => row.Pattern))).toEqual(new Set(Object.keys(REMEDIES)));
});
