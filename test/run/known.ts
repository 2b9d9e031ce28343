// Broken and correct commands, each with its verdict: `pass`, the kinds of its findings, or what its refusal says.
export interface KnownCommand {
  name: string;
  files?: Record<string, string>;
  /** A shell command that makes the rest of the working folder. */
  prepare?: string;
  /** `$HOME` in a word is the home folder's path. */
  words: string[];
  verdict: 'pass' | string[] | RegExp;
  /** Must match the report's JSON. */
  mentions?: RegExp;
}

const HELPERS = `
const flush = (path) => { const fd = fs.openSync(path); fs.fsyncSync(fd); fs.closeSync(fd); };
const replace = (file, text) => {
  const staged = file + '.' + process.pid;
  fs.writeFileSync(staged, Buffer.from(text), { flush: true });
  fs.renameSync(staged, file);
};
const list = () => JSON.parse(fs.readFileSync('list.json'));
const added = () => JSON.stringify([...list(), { text: process.argv[2], id: crypto.randomUUID(), at: Date.now() }]);
`;
const LISTS = `console.log(JSON.parse(require('fs').readFileSync('list.json')).map((it) => it.text).sort().join());`;

function script(
  name: string,
  code: string,
  verdict: KnownCommand['verdict'],
  flags: string[] = [],
  more: Partial<KnownCommand> = {},
) {
  const isModule = /^import |\bawait /m.test(code);
  const file = `cli.${/: string/.test(code) ? 'ts' : isModule ? 'mjs' : 'cjs'}`;
  const head = isModule ? `import fs from 'node:fs';` : `const fs = require('node:fs');`;
  const files = {
    [file]: `#!/usr/bin/env node\n${head}${HELPERS}${code}`,
    'list.json': '[{"text":"milk"}]',
    'list.cjs': LISTS,
  };
  const words = [...flags.map((flag) => flag.replace('CLI', file)), '--', 'node', file, 'eggs'];
  return { name, verdict, words, ...more, files: { ...files, ...more.files } };
}

const SAVES = `replace('list.json', added());`;
const OVERWRITES = `fs.writeFileSync('list.json', added());`;
const DURABLE = ['--promise', 'durable'];
const KILL = ['--faults', 'kill'];
const READ = ['--read', 'node list.cjs'];
const WITH = ['--with', 'node CLI tea'];
const NO_FAULT = ['--faults', 'none'];
const LOCKED = `
for (;;) try { fs.mkdirSync('lock'); break; } catch { await new Promise((done) => setTimeout(done, 20)); }
${SAVES}
fs.rmdirSync('lock');`;
const expiring = (seconds: number) => `
if (Date.now() - fs.statSync('lock', { throwIfNoEntry: false })?.mtimeMs < ${seconds * 1000}) process.exit(1);
fs.writeFileSync('lock', '');
replace('list.json', JSON.stringify([...list(), new Date()]));
fs.rmSync('lock');`;
const JOURNAL = `
if (fs.existsSync('journal')) { fs.copyFileSync('journal', 'list.json'); flush('list.json'); }
else { replace('journal', fs.readFileSync('list.json')); flush('.'); }
${OVERWRITES} flush('list.json');
fs.unlinkSync('journal');`;
const SEALS = `
const { createCipheriv, createDecipheriv, randomBytes } = require('node:crypto');
const key = Buffer.alloc(16);
const old = fs.existsSync('vault') && fs.readFileSync('vault');
const text = old ? createDecipheriv('aes-128-ctr', key, old.subarray(0, 16)).update(old.subarray(16)) : '';
const iv = randomBytes(16);
const sealed = Buffer.concat([iv, createCipheriv('aes-128-ctr', key, iv).update(text + 'a secret of some length')]);`;
const commits = (flush: string) => `for (const name of 'ab') { fs.mkdirSync(name); ${flush} console.log(name); }`;
const ALL_THERE = `require('readline').createInterface(process.stdin).on('line', (name) => require('fs').statSync(name));`;
const CHECKED = ['--check', 'node check.cjs'];
const SETUP = ['--setup', 'node CLI'];

export const SCRIPTS: KnownCommand[] = [
  script('atomic', SAVES, 'pass', [], { mentions: /"exhaustive":true/ }),
  script('not durable', SAVES, ['lost'], DURABLE),
  script('durable', `${SAVES} flush('.');`, 'pass', DURABLE),
  script('in place', OVERWRITES, ['partial'], [], { mentions: /list\.json is empty.*cli\.cjs:11/ }),
  script(
    'in place, forgiving',
    `let text = '[]'; try { text = added(); } catch {} fs.writeFileSync('list.json', text);`,
    ['partial'],
  ),
  script('unflushed rename', `fs.writeFileSync('t', added()); fs.renameSync('t', 'list.json');`, ['partial']),
  script('ES module', `await fs.promises.writeFile('list.json', added());`, ['partial'], KILL, {
    mentions: /^(?!.*"by":)/,
  }),
  script('TypeScript', `import 'node:os';\nconst text: string = added(); replace('list.json', text);`, 'pass'),
  script('after a timer', `setTimeout(() => { ${OVERWRITES} }, 3_600_000);`, ['partial'], KILL),
  script('a timer that holds nothing', `${SAVES} setTimeout(() => { ${OVERWRITES} }, 1000).unref();`, 'pass', KILL),
  script('exit hook', `process.on('exit', () => { ${OVERWRITES} }); process.exit();`, ['partial'], KILL),
  script(
    'beforeExit',
    `process.once('beforeExit', () => fs.writeFile('list.json', added(), () => {}));`,
    ['partial'],
    KILL,
  ),
  script(
    'exit before the write',
    `fs.writeFile('list.json', added(), () => {}); process.exit();`,
    /wrote nothing/,
    KILL,
  ),
  script('stale lock', `fs.mkdirSync('lock'); ${SAVES} fs.rmdirSync('lock');`, ['unrecoverable'], KILL),
  script('lock that is waited for', LOCKED, ['unrecoverable'], KILL),
  script('a lock that expires in the downtime', expiring(10), 'pass', KILL),
  script('a lock that outlasts a short downtime', expiring(10), ['unrecoverable'], [...KILL, '--downtime', '1']),
  script('a lock that expires in a long downtime', expiring(600), 'pass', [...KILL, '--downtime', '100000']),
  script('torn key', `if (!fs.existsSync('key')) fs.writeFileSync('key', crypto.randomUUID());`, ['partial']),
  script('whole key', `if (!fs.existsSync('key')) replace('key', crypto.randomUUID());`, 'pass'),
  script(
    'requires its data',
    `fs.writeFileSync('list.json', JSON.stringify([...require('./list.json'), 1]));`,
    ['partial'],
    KILL,
  ),
  script('journal', JOURNAL, 'pass'),
  script('journal that comes back', JOURNAL, ['lost'], DURABLE, { mentions: /undone/ }),
  script(
    'two files',
    `replace('count', String(list().length + 1)); replace('list.json', added()); replace('total', String(+fs.readFileSync('total') + 1));`,
    ['partial'],
    KILL,
    { files: { total: '1' } },
  ),
  script('encrypted', `${SEALS} replace('vault', sealed);`, 'pass', SETUP),
  script('encrypted in place', `${SEALS} fs.writeFileSync('vault', sealed);`, ['partial'], SETUP),
  script(
    'error path',
    `try { ${SAVES} } catch { fs.rmSync('keep', { recursive: true }); }`,
    ['partial'],
    ['--faults', 'enospc'],
    { files: { 'keep/notes': 'dear' }, mentions: /keep\/notes is gone/ },
  ),
  script(
    'moves a folder',
    `fs.renameSync('keep', 'old'); fs.mkdirSync('keep'); fs.rmSync('old', { recursive: true }); replace('keep/new', 'x');`,
    ['partial'],
    KILL,
    { files: { 'keep/notes': 'dear' } },
  ),
  script(
    'log and cache',
    `fs.appendFileSync('history', 'x'); fs.writeFileSync(Date.now() + '.log', 'x'); fs.writeFileSync('.cache/c', added()); ${SAVES}`,
    'pass',
    [],
    { files: { '.cache/c': 'old' }, mentions: /files-not-compared/ },
  ),
  script('scratch', `fs.writeFileSync('index', added()); ${SAVES}`, 'pass', ['--scratch', 'ind*'], {
    files: { index: '' },
  }),
  script(
    'scratch at home',
    `fs.writeFileSync(process.env.HOME + '/index', added()); ${SAVES}`,
    'pass',
    [...KILL, '--scratch', '$HOME/index'],
    {
      mentions: /not compared: ~\/index/,
    },
  ),
  script('only appends', `fs.appendFileSync('list.json', 'one more line');`, ['partial']),
  script(
    'through the temporary folder',
    `const t = require('os').tmpdir() + '/t'; fs.writeFileSync(t, added()); try { fs.renameSync(t, 'list.json'); } catch { fs.copyFileSync(t, 'list.json'); }`,
    ['partial'],
    KILL,
  ),
  script(
    'by its real path',
    `fs.writeFileSync(fs.realpathSync(__dirname + '/list.json'), added());`,
    ['partial'],
    KILL,
  ),
  script('reads through a link', `replace('list.json', fs.readFileSync('link/text'));`, 'pass', KILL, {
    prepare: 'mkdir ../out; echo 1 > ../out/text; ln -s ../out link',
  }),
  script('writes through a link', `fs.writeFileSync('link/text', '2');`, /writes to \S+\/out\/text/, [], {
    prepare: 'mkdir ../out; ln -s ../out link',
  }),
  script(
    'writes through a link from outside',
    `fs.writeFileSync('../temporary/link/list.json', '');`,
    /list\.json through a link/,
    [],
    {
      prepare: 'ln -s ../work ../temporary/link',
    },
  ),
  script(
    'listens on a socket file',
    `const server = require('net').createServer().listen('socket', () => { ${OVERWRITES} server.close(); });`,
    ['partial'],
    [...KILL, '--first'],
    { mentions: /socket file at cli\.cjs:11.*under strace/ },
  ),
  script('a setup in the shell', OVERWRITES, ['partial'], [...KILL, '--setup', 'echo [] > list.json']),
  script('--read', SAVES, 'pass', [...READ, '--depth', '2']),
  script('--read in the shell', `fs.writeFileSync('f', 'new');`, ['partial'], [...KILL, '--read', 'cat f'], {
    files: { f: 'old' },
  }),
  script('lost update', SAVES, ['lost'], [...NO_FAULT, ...READ, ...WITH]),
  script('lost update, with no --read', SAVES, ['lost'], [...NO_FAULT, ...WITH]),
  script('update under a lock', LOCKED, 'pass', [...NO_FAULT, ...READ, ...WITH]),
  script('update under a lock, with no --read', LOCKED, 'pass', [...NO_FAULT, ...WITH]),
  script('a file for each', `replace(process.argv[2], 'x');`, 'pass', WITH),
  script(
    'a clean-up after a crash',
    `if (fs.existsSync('busy')) fs.rmSync('keep', { recursive: true }); fs.writeFileSync('busy', ''); ${SAVES} fs.rmSync('busy');`,
    ['partial'],
    KILL,
    { files: { 'keep/notes': 'dear' }, mentions: /keep\/notes/ },
  ),
  script(
    'a signal handler',
    `process.on('SIGTERM', () => { ${OVERWRITES} fs.truncateSync('list.json', 3); }); setTimeout(() => { ${SAVES} }, 500);`,
    ['partial'],
    ['--faults', 'term'],
  ),
  script(
    'a read that fails',
    `let text = '[]'; try { text = added(); } catch {} replace('list.json', text);`,
    ['partial'],
    ['--faults', 'eio'],
  ),
  script('--check', commits(''), ['lost'], CHECKED, { files: { 'check.cjs': ALL_THERE } }),
  script('--check, flushed', commits(`flush('.');`), 'pass', CHECKED, { files: { 'check.cjs': ALL_THERE } }),
  script('spins', `${SAVES} for (;;);`, /spins/, ['--timeout', '1']),
  script('serves', `${SAVES} require('net').createServer().listen('\\0powercut-' + Math.random());`, /never ends/, [
    '--timeout',
    '1',
  ]),
  script('throws', `${SAVES} await Promise.reject(new Error('no way'));`, /exits with 1.*\n.*no way/),
  script('starts a child', `require('child_process').execSync('x=$(cat f); echo $x b > f');`, ['partial'], KILL, {
    files: { f: 'a' },
    mentions: /child process at cli\.cjs:11.*ran under strace/,
  }),
  script(
    'starts a child beside a large node_modules',
    `require('child_process').execSync(require('p'));`,
    ['partial'],
    KILL,
    {
      files: { f: 'a', 'node_modules/p/index.js': `module.exports = 'x=$(cat f); echo $x b > f'` },
      prepare: 'truncate -s 201M node_modules/big',
    },
  ),
];

const NUMBERS = 'seq 1 3000 > f';
const TABLES = `sqlite3 db 'create table t(x); create table u(x)'`;
const BOTH = 'begin; insert into t values(2); insert into u values(2); commit';
const REPLACE = 'sed s/1/x/ f > t && sync t && mv t f';
const EACH_EXISTS = ['--check', 'while read name; do test -e "$name" || exit 1; done'];

function program(
  name: string,
  prepare: string,
  verdict: KnownCommand['verdict'],
  command: string | string[],
  flags: string[] = [],
  mentions = /^/,
) {
  const words = typeof command === 'string' ? ['sh', '-c', command] : command;
  return { name, prepare, verdict, mentions, words: ['--faults', 'power,kill', ...flags, '--', ...words] };
}

export const PROGRAMS: KnownCommand[] = [
  program('gzip', NUMBERS, ['partial'], ['gzip', 'f']),
  program('gzip --synchronous', NUMBERS, 'pass', ['gzip', '--synchronous', 'f']),
  program('sort', NUMBERS, ['partial'], ['sort', '-r', '-o', 'f', 'f']),
  program('sed', NUMBERS, ['partial'], ['sed', '-i', 's/1/x/', 'f']),
  program('safe replace', NUMBERS, 'pass', REPLACE),
  program('safe replace, not durable', NUMBERS, ['lost'], REPLACE, DURABLE),
  program('safe replace, durable', NUMBERS, 'pass', `${REPLACE} && sync .`, DURABLE),
  program('safe replace, on a full disk', NUMBERS, 'pass', REPLACE, ['--faults', 'enospc,eio']),
  program('error ignored', NUMBERS, ['partial'], 'sed s/1/x/ f > t; sync t; mv t f', ['--faults', 'enospc']),
  program('copy', NUMBERS, 'pass', ['cp', 'f', 'g']),
  program('removal, not durable', NUMBERS, ['lost'], ['rm', 'f'], DURABLE),
  program('stale lock', NUMBERS, ['unrecoverable'], `mkdir lock && ${REPLACE} && rmdir lock`),
  program('torn first file', '', ['partial'], 'test -e key || seq 1 3000 > key'),
  program('with a log', `${NUMBERS}; : > log`, 'pass', `echo begin >> log; ${REPLACE}; echo end >> log`),
  program('by way of its parent', NUMBERS, ['partial'], 'cd .. && gzip work/f'),
  program('at home', '', ['partial'], 'sort -r -o ~/f ~/f', ['--setup', 'seq 3 > ~/f']),
  program('through the temporary folder', NUMBERS, ['partial'], 't=$(mktemp); sed s/1/x/ f > $t && sync $t && mv $t f'),
  program(
    'installed at home',
    `${NUMBERS}; mkdir ../home/bin; cp /bin/sort ../home/bin`,
    ['partial'],
    ['../home/bin/sort', '-ro', 'f', 'f'],
  ),
  program('a stamp beside it', NUMBERS, 'pass', 'date +%s%N > stamp'),
  program('saves only what varies', 'echo > f', /differ in f.*\n.*--read/, 'date +%s%N > t; sync t; mv t f'),
  program('writes elsewhere', '', /writes to \S+\/elsewhere/, 'echo > f; echo > ../elsewhere'),
  program('missing', '', /`no-such-program` was not found/, ['no-such-program']),
  program('missing, in a shell', '', /exits with 127.*\n.*no-such-program/, 'no-such-program'),
  program('quoted as a whole', '', /not found.*\n.*sh -c/, ['gzip f']),
  program(
    'in the real temporary folder',
    '',
    'pass',
    'mkdir ../temporary/lock && echo > f && rmdir ../temporary/lock',
    [],
    /real-write/,
  ),
  program(
    'writes among packages',
    'mkdir node_modules; truncate -s 201M node_modules/big',
    /node_modules\/new, among installed/,
    'echo > node_modules/new',
  ),
  program('never ends', '', /never ends.*\n +waiting/, 'echo waiting; sleep 100', ['--timeout', '1']),
  program('too large a folder', 'truncate -s 201M big', /200 MB.*\n.*smaller folder/, ['true']),
  program('SQLite', TABLES, 'pass', ['sqlite3', 'db', BOTH]),
  program('SQLite, with a log', `${TABLES}; sqlite3 db 'pragma journal_mode=wal'`, 'pass', ['sqlite3', 'db', BOTH]),
  program('SQLite, with no journal', TABLES, ['partial'], ['sqlite3', 'db', `pragma journal_mode=off; ${BOTH}`]),
  program('SQLite, not durable', TABLES, ['lost'], ['sqlite3', 'db', BOTH], DURABLE),
  program('SQLite, durable', TABLES, 'pass', ['sqlite3', 'db', `pragma synchronous=extra; ${BOTH}`], DURABLE),
  program('--read', NUMBERS, 'pass', REPLACE, ['--read', 'rm -f t; touch seen; cksum f', '--depth', '2']),
  program('--check', '', ['lost'], 'for n in a b; do mkdir $n; echo $n; done', EACH_EXISTS),
  program('--check, flushed', '', 'pass', 'for n in a b; do mkdir $n; sync .; echo $n; done', EACH_EXISTS),
];
