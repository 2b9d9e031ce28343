import fs from 'node:fs';
import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import { CannotCheck } from '../../base/cannot-check.ts';

const early = { ...fs, promises: { ...fs.promises } };
const { inBoot } = await import('./boot.ts');

test.for([
  ['open', (dir) => early.openSync(`${dir}/f`, 'w')],
  ['mkdir', (dir) => early.promises.mkdir(`${dir}/d`, { recursive: true })],
] as const)('a function taken before the patch is named as the cause: %s', async ([call, use]) => {
  const error = await inBoot(({ dir }) => use(dir)).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(CannotCheck);
  expect(error.message).toMatch(new RegExp(`${call} of .* went to the real disk`));
});

test("an error of the simulated disk stays the subject's own, even as a copy", async () => {
  const failing = inBoot(({ dir }) =>
    fs.promises.readFile(`${dir}/f`).catch((error) => Promise.reject(Object.assign(new Error('copy'), error))),
  );
  await expect(failing).rejects.toMatchObject({ message: 'copy', code: 'ENOENT' });
});

test("Node's require of a file under dir is refused, even if the subject catches the error", async () => {
  const loading = inBoot(({ dir }) => {
    fs.writeFileSync(`${dir}/s.json`, '1');
    try {
      return createRequire(import.meta.url)(`${dir}/s.json`);
    } catch {
      return null;
    }
  });
  await expect(loading).rejects.toThrow(/require on .*s\.json, which cannot see the simulated disk/);
});
