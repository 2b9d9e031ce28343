import fs from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { inBoot } from './boot.ts';

test('a call that a retry wrapper makes later is laid to the line that awaits it', async () => {
  const folder = fs.mkdtempSync(`${tmpdir()}/fs-sites-`);
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  const dist = `${folder}/node_modules/atomically/dist`;
  fs.mkdirSync(`${dist}/utils`, { recursive: true });
  fs.writeFileSync(`${dist}/utils/retry.js`, 'module.exports = (f, path) => Promise.resolve().then(() => f(path));');
  fs.writeFileSync(
    `${dist}/index.js`,
    `const retry = require('./utils/retry.js');
     module.exports = async (path) => void (await retry(require('fs').promises.mkdir, path));`,
  );
  const make = createRequire(import.meta.url)(dist);
  const { effects } = await inBoot(({ dir }) => make(`${dir}/d`), { sites: true });
  expect(effects.map(({ site }) => site)).toEqual([expect.stringMatching(/dist\/index\.js:2$/)]);
});
