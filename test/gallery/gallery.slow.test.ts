import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { check, type Options } from '../../index.ts';
import { claimedAndFound, REPORTS } from './reports.ts';

const GALLERY = new URL('../../scenarios/gallery/', import.meta.url);

test('the table lists every scenario, and each has a twin and names its report', () => {
  const files = readdirSync(GALLERY).filter((file) => file.endsWith('.mjs') && file !== 'durable.mjs');
  expect([...REPORTS.keys()].flatMap((name) => [`${name}.mjs`, `${name}.fixed.mjs`]).sort()).toEqual(files.sort());
  for (const [name, { url }] of REPORTS) {
    expect(readFileSync(new URL(`${name}.mjs`, GALLERY), 'utf8')).toContain(`// ${url}, on `);
  }
});

// PGlite takes seconds to start: test/sweeps/gallery.ts checks its row. shogihome gets no verdict.
test.for([...REPORTS.keys()].filter((name) => name !== 'pglite' && name !== 'shogihome'))(
  '%s is as in the table, and its twin passes',
  async (name) => {
    const { claimed, found } = await claimedAndFound(name, GALLERY);
    expect(found).toEqual(claimed);
  },
);

test('write-file-atomic: one finding, at its rename, with a proven flush of the directory', async () => {
  const { findings } = await check(new URL('write-file-atomic.mjs', GALLERY), { out: false });
  const rename = {
    call: 'rename',
    to: 'settings.json',
    site: expect.stringMatching(/write-file-atomic\/lib\/index\.js:142$/),
  };
  expect(findings).toMatchObject([{ flushes: [{ target: 'directory', after: rename }] }]);
  expect(findings[0].history.filter(({ fate }) => fate === 'lost')).toMatchObject([rename]);
  expect(findings[0].fix).toMatch(/all \d+ recoveries pass/);
});

test('nylas-mail: the file is 4 KB of NULs', async () => {
  const { findings } = await check(new URL('nylas-mail.mjs', GALLERY), { out: false });
  expect((await findings[0].volume()).readFileSync('/config.json')).toEqual(Buffer.alloc(4096));
});

test('pebble: one crash is not enough', async () => {
  const report = await check(new URL('pebble.mjs', GALLERY), { out: false, depth: 1 });
  expect(report).toMatchObject({ verdict: 'pass', exhaustive: true });
});

test('shogihome: the check stops at the EXDEV, and the twin passes', async () => {
  const reported = check(new URL('shogihome.mjs', GALLERY), { out: false });
  await expect(reported).rejects.toMatchObject({
    code: 'POWERCUT_CANNOT_CHECK',
    message: expect.stringContaining('EXDEV'),
  });
  const twin = await check(new URL('shogihome.fixed.mjs', GALLERY), { out: false });
  expect(twin).toMatchObject({ verdict: 'pass', exhaustive: true });
});

test.for<[string, string, Options]>([
  ['streamroller', 'a restart on the same day', { downtime: 60 }],
  ['pm2', 'a kill, which runs no handler', { faults: ['kill'] }],
  ['hermes-agent', 'failed writes alone', { faults: ['eio:call=write'] }],
])('%s passes with %s', async ([name, , options]) => {
  const report = await check(new URL(`${name}.mjs`, GALLERY), { out: false, ...options });
  expect(report).toMatchObject({ verdict: 'pass', exhaustive: true });
});
