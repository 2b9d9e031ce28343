import { dirname, join, relative, resolve } from 'node:path';
import { defineConfig, type Plugin } from 'vitest/config';

const ROOT = import.meta.dirname;
const SOURCE =
  /^(index|register|(?:api|base|cli|diagnosis|faults|formats|histories|model|native|reports|scenarios|simulator|storage)\/.+)\.ts$/;

/** A test that imports a source file gets its build, as users do. Node runs that faster than vitest runs the source. */
const built: Plugin = {
  name: 'built',
  enforce: 'pre',
  resolveId(id, importer) {
    const stem = importer && id.startsWith('.') && SOURCE.exec(relative(ROOT, resolve(dirname(importer), id)))?.[1];
    return stem ? join(ROOT, 'dist', `${stem}.js`) : undefined;
  },
};

export default defineConfig({
  plugins: [built],
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['**/node_modules/**', '**/fixtures/**'],
    globalSetup: 'test/build.ts',
    // A native finding's source lines take seconds. The one test of them turns them on.
    env: { POWERCUT_NATIVE_SITES: '0' },
    server: { deps: { external: [/\/dist\/.+\.js$/] } },
    // One more than the two cores that the time limit is set for, since many tests wait for other processes.
    maxWorkers: 3,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
