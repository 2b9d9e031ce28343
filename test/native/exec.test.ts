import * as fs from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { writeExecScenario } from '../../cli/exec-scenario.ts';
import { execFolder, SAFE } from './exec-folder.ts';
import { built } from './known.ts';

const { out, scenario, check } = execFolder();
afterEach(() => void vi.unstubAllEnvs());

test('a read that segfaults is a finding', async () => {
  const { findings } = await check('echo new > f', { faults: ['kill'] }, 'test -s f || kill -SEGV $$; cat f');
  expect(findings).toMatchObject([{ kind: 'unrecoverable', actual: expect.stringContaining('SIGSEGV') }]);
});

test('a state that varies with no fault is refused, and is no finding', async () => {
  await expect(check(SAFE, { faults: ['kill'] }, 'cat f; echo $$')).rejects.toThrow('not deterministic');
});

test('commands stay text, and the folder has one name in states', async () => {
  const file = scenario(`printf '%s' "it's \\\${x} \\\`\n\\\\" > f # )`, 'echo "$DIR"; cat f');
  const states = await built.outcomes(file, { faults: ['kill'] });
  expect(states).toContainEqual({ acknowledged: 1, state: "$DIR\nit's ${x} `\n\\" });

  const { default: plain } = await import(file);
  const dir = fs.mkdtempSync(`${out}/plain-`);
  plain.apply(dir, plain.operations[0]);
  expect(plain.read(dir)).toBe("$DIR\nit's ${x} `\n\\");
});

test('what cannot be checked is said', async () => {
  await expect(check('echo broken >&2; exit 3')).rejects.toThrow('exited with 3: broken');
  await expect(check('./mine')).rejects.toThrow(/absolute path\)\nMake the scenario pass with no fault first\.$/);
  // The tests run in the repository, which has this file.
  await expect(check('sh package.json')).rejects.toThrow('name package.json by its absolute path');
  await expect(check(`seq 500 >&2; echo why >&2; exit 1 # ${'x'.repeat(500)}`)).rejects.toThrow('500\nwhy');
  expect(() => writeExecScenario({ steps: [], read: 'cat f' }, out)).toThrow('at least one --step');
  vi.stubEnv('PATH', out);
  await expect(check(SAFE)).rejects.toThrow('apt-get install strace');
});
