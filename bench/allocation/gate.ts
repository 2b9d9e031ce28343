// npm run gate:allocation [-- --update]. docs/gates.md says what it holds.
import { execFile, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs, promisify } from 'node:util';
import { judgeAllocations, judgeCounts, type Side } from './judge.ts';
import { NODE_FLAGS } from './measure.ts';

const ROOT = fileURLToPath(new URL('../../', import.meta.url));
const HERE = 'bench/allocation';
const COUNTS = join(ROOT, HERE, 'counts.json');

const run = async (program: string, args: string[]): Promise<string> =>
  (await promisify(execFile)(program, args, { cwd: ROOT })).stdout;

const readJson = <Content>(path: string): Content => JSON.parse(new TextDecoder().decode(fs.readFileSync(path)));

function git(...args: string[]): string | undefined {
  const { status, stdout } = spawnSync('git', args, { cwd: ROOT, encoding: 'utf8' });
  return status === 0 ? stdout.trim() : undefined;
}

function baseRevision(): string | undefined {
  const commit = (name: string): string | undefined =>
    git('rev-parse', '--verify', '--end-of-options', `${name}^{commit}`);
  const given = process.env.POWERCUT_BASE;
  if (given && !commit(given)) throw new Error(`POWERCUT_BASE names no commit: ${given}`);
  if (given) return commit(given);
  const shared = git('merge-base', 'HEAD', 'main') ?? git('merge-base', 'HEAD', 'origin/main');
  const hasChanges = Boolean(git('status', '--porcelain', '--untracked-files=no'));
  return shared && (shared !== commit('HEAD') || hasChanges) ? shared : commit('HEAD^');
}

/** Compiles the sources in `from` into `folder`, and gives the build's path. */
async function build(from: string, folder: string): Promise<string> {
  fs.mkdirSync(folder, { recursive: true });
  if (from !== folder) fs.copyFileSync(join(from, 'package.json'), join(folder, 'package.json'));
  fs.symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  const dist = join(folder, 'dist');
  const project = join(from, 'tsconfig.build.json');
  await run('npx', ['tsc', '-p', project, '--noCheck', '--declaration', 'false', '--outDir', dist]);
  return dist;
}

async function script<Result>(from: string, name: string, dist: string, flags: string[] = []): Promise<Result> {
  return JSON.parse(await run(process.execPath, [...flags, '--import', 'tsx', join(from, HERE, name), dist]));
}

/** Each side runs its own probes, since they reach into its code. */
async function measure(from: string, dist: string): Promise<Side> {
  const allocations = await script<Side['allocations']>(from, 'probes.ts', dist, NODE_FLAGS);
  return { allocations, increases: readJson(join(from, HERE, 'increases.json')) };
}

async function measureBase(revision: string | undefined, folder: string): Promise<Side> {
  if (!revision || git('cat-file', '-e', `${revision}:${HERE}/probes.ts`) === undefined)
    return { allocations: {}, increases: [] };
  fs.mkdirSync(folder);
  await run('git', ['archive', '--output', `${folder}.tar`, revision]);
  await run('tar', ['-xf', `${folder}.tar`, '-C', folder]);
  return measure(folder, await build(folder, folder));
}

const { update } = parseArgs({ options: { update: { type: 'boolean' } } }).values;
const scratch = fs.mkdtempSync(join(tmpdir(), 'powercut-gate-'));
try {
  const dist = await build(ROOT, join(scratch, 'head'));
  if (update) {
    fs.writeFileSync(COUNTS, `${JSON.stringify(await script(ROOT, 'counts.ts', dist), null, 2)}\n`);
  } else {
    const revision = baseRevision();
    console.log(
      revision
        ? `Base: ${git('log', '-1', '--format=%h %s', revision)}`
        : 'No base: this checkout has no history. Fetch it, or set POWERCUT_BASE.',
    );
    const [base, head, counts] = await Promise.all([
      measureBase(revision, join(scratch, 'base')),
      measure(ROOT, dist),
      script<Record<string, unknown>>(ROOT, 'counts.ts', dist),
    ]);
    const lines = [...judgeAllocations(base, head), ...judgeCounts(readJson(COUNTS), counts)];
    for (const { text, fails } of lines) console.log(`${fails ? '✗' : '✓'} ${text}`);
    if (lines.some(({ fails }) => fails)) process.exitCode = 1;
  }
} finally {
  fs.rmSync(scratch, { recursive: true });
}
