import { describe, expect, test } from 'vitest';
import { GUARANTEES, PROFILES, QUIRKS } from '../../faults/profiles.ts';
import { check, outcomes } from '../../index.ts';
import { builtIn } from '../../scenarios/built-ins.ts';
import scenarios, { LITMUS_TESTS } from '../../scenarios/litmus/litmus.ts';
import { page, rowsOf } from '../gallery/tables.ts';

const profiles = Object.keys(PROFILES);

async function allows(name, fs) {
  const seen = await outcomes(scenarios[name], { errors: true, fs, budget: 100 });
  expect(seen.filter(({ error }) => error)).toEqual([]);
  // Only a full disk can find no call to strike.
  if (!scenarios[name].faults.includes('enospc')) expect(seen.at(-1).acknowledged).toBe(1);
  return seen.some(({ state, acknowledged }) => state && (acknowledged === 1 || !LITMUS_TESTS[name].afterwards));
}

test.for(Object.entries(LITMUS_TESTS))('%s', async ([name, { allowedOn }]) => {
  const allowing = [];
  for (const fs of profiles) if (await allows(name, fs)) allowing.push(fs);
  expect(allowing).toEqual(allowedOn);
});

test.for(['replace-leaves-empty', 'implied-directory-fsync', 'failed-fsync-reads-old'])(
  'a check of %s fails just where the outcome is allowed',
  async (name) => {
    const verdictOn = async (fs) => (await check(builtIn(`litmus/${name}`), { fs, out: false })).verdict;
    expect([await verdictOn('posix'), await verdictOn('ext4')]).toEqual(['fail', 'pass']);
  },
);

test.for([
  ['ordered-names', 'names-out-of-order'],
  ['fsync-keeps-name', 'implied-directory-fsync'],
  ['fsync-keeps-renames', 'fsync-after-rename'],
  ['whole-pages', 'page-torn'],
  ['no-stale-blocks', 'stale-bytes'],
  ['replace-keeps-size', 'replace-leaves-empty'],
  ['overwrites-need-no-space', 'full-disk-overwrite'],
  ['failed-fsync-keeps-cache', 'failed-fsync-reads-old'],
  ['failed-fsync-reverts', 'failed-fsync-reads-new'],
  ['failed-fsync-tells-all', 'failed-fsync-unheard'],
])('a profile with only %s forbids %s, and one with the others allows it', async ([guarantee, name]) => {
  // The two guarantees about a failed fsync rule each other out.
  const excluded = guarantee === 'failed-fsync-keeps-cache' ? guarantee : 'failed-fsync-reverts';
  // A flush that keeps every name of a file keeps its first.
  const implying = guarantee === 'fsync-keeps-name' ? 'fsync-keeps-renames' : guarantee;
  const others = Object.keys(GUARANTEES).filter((other) => ![guarantee, excluded, implying].includes(other));
  expect(await allows(name, { name: 'one', guarantees: [guarantee] })).toBe(false);
  expect(await allows(name, { name: 'others', guarantees: others })).toBe(true);
});

test.for([
  ['fsync-needs-write-access', 'directory-fsync-throws'],
  ['append-cannot-truncate', 'truncate-while-appending'],
  ['rename-keeps-directories', 'rename-over-directory'],
  ['busy-files', 'rename-over-open-file'],
  ['no-sync-flags', 'o-sync-then-fsync'],
  ['sync-flags-stop-at-drive', 'o-sync'],
  ['names-ignore-case', 'other-case'],
  ['names-ignore-normalization', 'other-normalization'],
])('a profile with only the quirk %s allows %s', async ([quirk, name]) => {
  expect(await allows(name, { name: 'one', guarantees: [], quirks: [quirk] })).toBe(true);
});

describe('docs/profiles.md', () => {
  /** The cell is `all`, `none`, a list, or `all but` a list. */
  function profilesIn(cell) {
    const named = cell.split(/,? /);
    return profiles.filter((fs) => named.includes(fs) !== (named[0] === 'all'));
  }

  test('has the outcomes of the suite', () => {
    expect(rowsOf('profiles.md', 'Test').map((row) => [row.Test, profilesIn(row['Allowed on'])])).toEqual(
      Object.entries(LITMUS_TESTS).map(([name, { allowedOn }]) => [name, allowedOn]),
    );
  });

  test('has the guarantees of each profile', () => {
    expect(rowsOf('profiles.md', 'Guarantee').map((row) => [row.Guarantee, row.Meaning, row.Profiles])).toEqual(
      Object.entries(GUARANTEES).map(([name, meaning]) => [
        name,
        meaning,
        profiles.filter((fs) => PROFILES[fs].guarantees.includes(name)).join(', '),
      ]),
    );
  });

  test('has the quirks of each profile', () => {
    expect(rowsOf('profiles.md', 'Quirk').map((row) => [row.Quirk, row.Meaning, row.Profiles])).toEqual(
      Object.entries(QUIRKS).map(([name, meaning]) => [
        name,
        meaning.replaceAll('`', ''),
        profiles.filter((fs) => PROFILES[fs].quirks?.includes(name)).join(', '),
      ]),
    );
  });

  test('defines a profile that works', async () => {
    const guarantees = JSON.parse(/"guarantees": (\[.*\])/.exec(page('profiles.md'))[1]);
    expect(await allows('names-out-of-order', { name: 'mine', guarantees })).toBe(false);
    expect(await allows('page-torn', { name: 'mine', guarantees })).toBe(true);
  });
});
