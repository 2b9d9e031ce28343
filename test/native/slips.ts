// Small programs with known verdicts, run through the command line. slips.slow.test.ts runs a few, and a sweep runs all.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const SOURCE = here('fixtures/slips.c');
const THE_WRITE = fs.readFileSync(SOURCE, 'utf8').split('// THE WRITE')[0]!.split('\n').length;

interface Slip {
  words: string[];
  env?: Record<string, string>;
  /** A system that allows no namespace, or no attaching to a process. */
  lacks?: ('namespaces' | 'attaching')[];
  /** The kinds of finding, or the codes that a pass leaves unexplored, or the refusal. */
  fails?: string[];
  passes?: string[];
  refused?: RegExp;
  mentions?: RegExp;
  statesAtMost?: number;
  times?: number;
}

const exec = (faults: string, setup: string, step: string, read: string, ...flags: string[]) => ({
  words: ['exec', '--faults', faults, '--setup', setup, '--step', step, '--read', read, ...flags],
});
const scenario = (file: string, SLIP: string, faults: string, ...flags: string[]) => ({
  words: ['check', here(`fixtures/${file}.mjs`), '--faults', faults, ...flags],
  env: { SLIP },
});
const short = (name: string) => exec('enospc', 'echo 0 > f', `$SLIPS ${name}`, 'cksum f', '--fs', 'ext4');
const PAGES = "printf '\\002' > f; truncate -s 8192 f; printf a >> f; truncate -s 65536 f";
const mapped = (faults: string, name: string) => exec(faults, PAGES, `$SLIPS ${name}`, '$SLIPS read');
const replace = (faults: string, step: string) => exec(faults, 'echo old > f', step, 'cat f');
const SAFE = 'echo new > t && sync t && mv t f && sync .';
const SITES = { POWERCUT_NATIVE_SITES: '1' };

export const SLIPS = {
  'a short write is taken for a whole one': {
    ...short('short'),
    env: SITES,
    fails: ['partial'],
    mentions: new RegExp(`slips\\.c:${THE_WRITE}"`),
  },
  'a short write in a thread': { ...short('short-thread'), fails: ['partial'] },
  'a short write is noticed': { ...short('short-careful'), passes: [] },
  'a short write, with no namespace': { ...short('short'), lacks: ['namespaces'], passes: ['native-plain-errors'] },
  'a disk that stays full fails the second try too': {
    ...replace('enospc', 'echo new > t || echo new > t; sync t && mv t f && sync .'),
    fails: ['partial'],
  },
  'an error in a later process only': {
    ...replace('eio', 'echo new > t && sync t && { echo new > u && sync u; mv u f; } && sync .'),
    fails: ['partial'],
  },
  'errors counted from the start': {
    ...replace('eio', 'echo new > t && sync t; mv t f && sync .'),
    lacks: ['attaching'],
    fails: ['partial'],
  },
  'errors that counting cannot reach': {
    ...replace('eio', SAFE),
    lacks: ['attaching'],
    passes: ['native-unreachable-call'],
  },
  'a copy by the kernel fails': {
    ...exec('enospc', 'echo old > f; echo new > g', 'cp g t; sync t && mv t f && sync .', 'cat f'),
    fails: ['partial'],
  },
  'a named pipe between two processes': {
    ...replace('eio', 'mkfifo p; echo new > p & cat p > t; rm p; sync t && mv t f && sync .'),
    fails: ['partial'],
  },
  'a recovery that writes is given no error': {
    ...exec('eio', 'echo old > f', SAFE, 'echo seen > stamp; cat f'),
    passes: ['native-recovery-errors'],
  },
  'stores are flushed together': { ...mapped('power', 'mapped'), fails: ['partial'] },
  'no kill falls between stores': { ...mapped('kill', 'mapped'), passes: ['native-mapped-stores'] },
  'pages that recovery does not touch are not decided': {
    ...mapped('power,kill', 'mapped-ordered'),
    passes: ['native-mapped-stores'],
    statesAtMost: 20,
  },
  'the same bytes are stored again after a failed flush': {
    ...mapped('eio', 'mapped-ordered'),
    passes: ['native-mapped-stores'],
  },
  'a reader in a PID namespace': {
    ...exec(
      'power',
      'echo old > f; echo 1 > v',
      'echo 2 > t && sync t && mv t v && sync . && echo new > f && sync f',
      "cat v; unshare -Urpf sh -c 'grep -qx -e old -e new f; exit $?'",
    ),
    mentions: /unrecoverable/,
  },
  'a mode set by fchmodat2': {
    ...exec('kill', 'echo x > f', `perl -e '$f = "f"; syscall(452, -100, $f, 0600, 0)' && echo y >> f`, 'stat -c %a f'),
    passes: [],
  },
  'a 32-bit program': { ...replace('kill', '$SLIPS-32 short'), refused: /32-bit/ },
  'a truncation whose bytes are all there was lost': {
    ...exec('power', 'seq 3000 > f', 'sort -r -o f f', 'cksum f', '--fs', 'ext4'),
    mentions: /"call":"truncate"[^}]*"fate":"lost"/,
  },
  'two processes side by side': {
    ...replace('kill', `echo a > a & ${SAFE}; wait`),
    passes: ['native-one-order'],
  },
  'a server answers after its flush': { ...scenario('server', 'serve', 'power,kill'), passes: [] },
  'a server answers before its flush': { ...scenario('server', 'serve-hasty', 'kill', '--first'), fails: ['lost'] },
  'a busy thread does not hold up a reply': {
    ...scenario('server', 'serve-busy', 'kill', '--states', '100', '--timeout', '4'),
    passes: [],
    times: 5,
  },
  'HTTP answers before the write': { ...scenario('node-slips', 'answers-first', 'kill'), fails: ['lost'] },
  'HTTP answers after the write': { ...scenario('node-slips', 'answers-last', 'power,kill'), passes: [] },
  'calls that are awaited have one order': { ...scenario('node-slips', 'awaits', 'power,kill'), passes: [] },
  'an error in the thread pool': { ...scenario('node-slips', 'swallows-in-pool', 'eio'), fails: ['lost'] },
  'a flush races the acknowledgement': {
    ...scenario('node-slips', 'forgets-to-await', 'power'),
    passes: ['native-one-order'],
  },
  'a timer never fires': { ...scenario('node-slips', 'tidies-later', 'kill'), passes: ['native-left-running'] },
  'the boot id changes at a power cut': {
    ...scenario('node-slips', 'boot-id', 'power,kill', '--promise', 'atomic'),
    passes: [],
  },
  'the boot id stays at a kill': { ...scenario('node-slips', 'boot-id', 'kill'), passes: [] },
  'what the new boot id hides is lost': {
    ...scenario('node-slips', 'boot-id', 'power', '--fs', 'btrfs'),
    fails: ['lost'],
  },
  'workers get the environment': {
    ...scenario('node-slips', 'answers-first', 'kill', '--workers', '2'),
    fails: ['lost'],
  },
} satisfies Record<string, Slip>;

/** A folder with the program, and with stand-ins for what a system may forbid. */
export function stageSlips() {
  const folder = fs.mkdtempSync(`${tmpdir()}/slips-`);
  execFileSync('gcc', ['-g', '-w', '-pthread', SOURCE, '-o', `${folder}/slips`]);
  const strace = execFileSync('sh', ['-c', 'command -v strace']).toString().trim();
  const standIns = {
    'namespaces/unshare': 'exit 1',
    'attaching/strace': `case " $* " in *" -p "*) exit 1 ;; esac; exec ${strace} "$@"`,
  };
  for (const [path, script] of Object.entries(standIns)) {
    fs.mkdirSync(`${folder}/${path.split('/')[0]}`);
    fs.writeFileSync(`${folder}/${path}`, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }
  return folder;
}

export function hold(folder: string, { words, env, lacks = [], times = 1, ...expected }: Slip) {
  const PATH = [...lacks.map((lack) => `${folder}/${lack}`), process.env.PATH].join(':');
  const options = {
    cwd: folder,
    env: { ...process.env, POWERCUT_NATIVE_SITES: '0', SLIPS: `${folder}/slips`, PATH, ...env },
  };
  const [command, ...rest] = words;
  for (let time = 0; time < times; time++) {
    const args = [here('../../dist/cli/main.js'), command!, '--json', '--no-out', '--budget', '60', ...rest];
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { ...options, encoding: 'utf8' });
    assert.equal(status, expected.refused ? 2 : expected.passes ? 0 : 1, stderr + stdout.slice(0, 1500));
    if (expected.refused) return assert.match(stderr, expected.refused);
    const { findings, unexplored, exhaustive, states } = JSON.parse(stdout);
    if (expected.fails) assert.deepEqual([...new Set(findings.map(({ kind }) => kind))], expected.fails);
    if (expected.mentions) assert.match(JSON.stringify(findings), expected.mentions);
    if (!expected.passes) continue;
    assert.deepEqual(
      unexplored.map(({ code }) => code).filter((code) => code.startsWith('native-')),
      expected.passes,
    );
    if (expected.passes.length === 0) assert(exhaustive, JSON.stringify(unexplored));
    assert(states <= (expected.statesAtMost ?? Infinity), `${states} states`);
  }
}
