import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { expect, test } from 'vitest';
import { needs } from '../needs.ts';
import { inBoot } from './boot.ts';

const require = createRequire(import.meta.url);
const SCRIPT = require.resolve('./fixtures/compound-calls.cjs');
const TRACED = 'openat,?mkdir,mkdirat,?unlink,?rmdir,unlinkat,write,writev,copy_file_range,sendfile,fsync,fdatasync';

/** The successful calls that change names or bytes, or flush them, in the words of the disk's log. */
function effectsIn(trace: string, dir: string) {
  const present = new Set<string>();
  return trace.split('\n').flatMap((line) => {
    const [, call, args, result] = /^\d+ +(\w+)\((.*)\) += (\d+)/.exec(line) ?? [];
    const paths = [...(args ?? '').matchAll(/[<"]([^<>"]*)[>"]/g)].map(([, path]) => path);
    const whole =
      call === 'unlinkat' && !paths[1].startsWith('/')
        ? paths.join('/')
        : paths.filter((path) => path.startsWith(dir)).at(call === 'copy_file_range' ? -1 : 0);
    if (!whole?.startsWith(`${dir}/`)) return [];
    const path = whole.slice(dir.length + 1);
    if (call === 'openat')
      return args.includes('O_CREAT') && !present.has(path) && present.add(path) ? [`create ${path}`] : [];
    if (/write|copy|send/.test(call)) return result === '0' ? [] : [`write ${path} ${result}`];
    if (call.startsWith('unlink')) present.delete(path);
    return [`${args.includes('AT_REMOVEDIR') ? 'rmdir' : call.replace(/at$/, '')} ${path}`];
  });
}

test('compound calls write, flush and change names in the order that Node does under strace', async (context) => {
  needs(context, 'strace');
  const top = fs.realpathSync(fs.mkdtempSync(`${tmpdir()}/fs-calls-`));
  context.onTestFinished(() => fs.rmSync(top, { recursive: true }));
  const dir = `${top}/disk`;
  fs.mkdirSync(dir);
  execFileSync('strace', [
    '-fyz',
    '-s0',
    '--seccomp-bpf',
    `-etrace=${TRACED}`,
    `-o${top}/trace`,
    process.execPath,
    SCRIPT,
    dir,
  ]);
  const compoundCalls = require(SCRIPT);
  const { effects } = await inBoot((environment) => compoundCalls(environment.dir));
  const simulated = effects
    .filter(({ type }) => ['name', 'write', 'flush'].includes(type))
    .map((effect) => `${effect.call} ${effect.path}${effect.type === 'write' ? ` ${effect.bytes.length}` : ''}`);
  expect(simulated.length).toBeGreaterThan(100);
  expect(simulated).toEqual(effectsIn(fs.readFileSync(`${top}/trace`, 'utf8'), dir));
});
