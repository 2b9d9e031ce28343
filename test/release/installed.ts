// npm run gate:package. Packs the package, lints it, and uses it from outside the checkout, as installed from the
// tarball and from a git URL. It needs the npm registry, and takes the git install from HEAD.
import { strict } from 'node:assert';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { checkCases } from '../cases/check-cases.ts';

const checkout = fileURLToPath(new URL('../..', import.meta.url));
const { devDependencies } = JSON.parse(fs.readFileSync(`${checkout}/package.json`, 'utf8'));
const scratch = fs.mkdtempSync(`${tmpdir()}/powercut-installed-`);

const SCENARIO = `
import fs from 'node:fs';
import { scenario } from 'powercut';
import { openStore, type Store } from 'powercut/store';

export const opens: (dir: string) => Promise<Store> = openStore;
enum Theme { Dark = 'dark' }

export default scenario({
  setup: ({ dir }) => fs.writeFileSync(dir + '/s', 'light'),
  open: ({ dir }) => dir + '/s',
  operations: [Theme.Dark],
  apply: (file, theme) => fs.writeFileSync(file, theme.toLowerCase()),
  read: (file) => fs.readFileSync(file, 'utf8'),
});
`;

function run(cwd: string, status: number, program: string, ...args: string[]) {
  console.log(`$ ${program} ${args.join(' ')}`);
  const result = spawnSync(program, args, { cwd, encoding: 'utf8' });
  strict.equal(result.status, status, `${result.error?.message ?? ''}${result.stdout}${result.stderr}`);
  return result.stdout;
}

function useFrom(name: string, ...packages: string[]) {
  const project = `${scratch}/${name}`;
  const powercut = `${project}/node_modules/.bin/powercut`;
  fs.mkdirSync(project);
  fs.writeFileSync(`${project}/package.json`, '{ "private": true, "type": "module" }');
  fs.writeFileSync(`${project}/theme.crash.ts`, SCENARIO);
  run(project, 0, 'npm', 'install', '--prefer-offline', ...packages);
  strict.equal(JSON.parse(run(project, 0, powercut, 'check', 'store', '--json')).exhaustive, true);
  const [finding] = JSON.parse(run(project, 1, powercut, 'check', '--json', '--faults', 'kill')).findings;
  run(project, 1, powercut, 'replay', finding.replay);
  return { project, powercut };
}

/** A project with no configuration, and each runner with no flag but the choice of its files. */
function useFromRunners(tarball: string) {
  const project = `${scratch}/runners`;
  fs.cpSync(`${checkout}/test/runners/fixtures`, project, { recursive: true });
  fs.writeFileSync(`${project}/package.json`, '{ "private": true }');
  run(project, 0, 'npm', 'install', '--prefer-offline', tarball, 'jest@30', `vitest@${devDependencies.vitest}`);
  run(project, 0, 'npx', 'jest', '--runInBand', 'jest.test', 'jest-again.test');
  run(project, 0, 'npx', 'vitest', 'run', 'vitest.test');
  run(project, 0, process.execPath, '--test', 'node.test.mjs');
}

try {
  run(checkout, 0, 'npm', 'pack', '--pack-destination', scratch);
  const tarball = `${scratch}/${fs.readdirSync(scratch)[0]}`;
  run(checkout, 0, 'npx', 'publint', '--strict', tarball);
  run(checkout, 0, 'npx', 'attw', tarball, '--profile', 'esm-only');

  useFromRunners(tarball);

  const subjects = [
    '@seald-io/nedb',
    'fs-extra',
    'lowdb',
    'node-localstorage',
    'node-persist',
    'write-file-atomic',
    '@types/node',
  ];
  const { project, powercut } = useFrom(
    'packed',
    tarball,
    ...subjects.map((name) => `${name}@${devDependencies[name]}`),
  );
  run(
    project,
    0,
    `${checkout}/node_modules/.bin/tsc`,
    '--noEmit',
    '--strict',
    '--skipLibCheck',
    '--module',
    'nodenext',
    '--types',
    'node',
    'theme.crash.ts',
  );
  fs.cpSync(`${checkout}/test/cases`, `${project}/cases`, { recursive: true });
  const rows = await checkCases([powercut], `${project}/cases`);
  console.table(rows, ['name', 'flags', 'isExpected', 'seconds']);
  strict.deepEqual(
    rows.filter(({ isExpected }) => !isExpected),
    [],
  );

  const commit = run(checkout, 0, 'git', 'rev-parse', 'HEAD').trim();
  useFrom('cloned', `git+file://${checkout}#${commit}`);
} finally {
  fs.rmSync(scratch, { recursive: true });
}
