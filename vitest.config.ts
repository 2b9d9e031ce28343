import { dirname, join, relative, resolve } from 'node:path';
import { defineConfig, type Plugin, type TestProjectConfiguration } from 'vitest/config';

const ROOT = import.meta.dirname;
const SOURCE =
  /^(index|register|(?:api|base|cli|diagnosis|faults|formats|histories|model|native|reports|run|scenarios|simulator|storage)\/.+)\.ts$/;
/** `npm test` leaves these to `npm run test:slow`, so that it stays under 3 minutes. */
const SLOW = 'test/**/*.slow.test.ts';

/** A test that imports a source file gets its build, as users do. Node runs that faster than vitest runs the source. */
const built: Plugin = {
  name: 'built',
  enforce: 'pre',
  resolveId(id, importer) {
    const stem = importer && id.startsWith('.') && SOURCE.exec(relative(ROOT, resolve(dirname(importer), id)))?.[1];
    return stem ? join(ROOT, 'dist', `${stem}.js`) : undefined;
  },
};

const project = (name: string, include: string, ...exclude: string[]): TestProjectConfiguration => ({
  plugins: [built],
  test: {
    name,
    include: [include],
    exclude: ['**/node_modules/**', '**/fixtures/**', ...exclude],
    // A native finding's source lines take seconds. The one test of them turns them on.
    env: { POWERCUT_NATIVE_SITES: '0' },
    server: { deps: { external: [/\/dist\/.+\.js$/] } },
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});

export default defineConfig({
  test: {
    projects: [project('quick', 'test/**/*.test.ts', SLOW), project('slow', SLOW)],
    globalSetup: 'test/build.ts',
    // One more than the two cores that the time limit is set for, since many tests wait for other processes.
    maxWorkers: 3,
  },
});
