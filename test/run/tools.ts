// Real command-line tools that save files. Each verdict is model-labelled, from the tool's source.
import type { KnownCommand } from './known.ts';

export const PACKAGES = [
  'conf-cli@0.1.9',
  'json@11.0.0',
  'prettier@3.10.3',
  'sort-package-json@3.7.1',
  'taskbook@0.3.0',
  'terser@5.51.4',
];

const under = (faults: string) => ['--faults', faults, '--states', '60'];
const TASKS = ['--setup', 'tb --task one', '--', 'tb', '--task', 'two'];
const SETTINGS = ['--setup', 'conf a 1', '--', 'conf', 'b', '2'];

export const TOOLS: KnownCommand[] = [
  {
    name: 'prettier overwrites the source in place',
    files: { 'a.js': 'let   a=1' },
    words: [...under('kill'), '--', 'prettier', '--write', 'a.js'],
    verdict: ['partial'],
    mentions: /prettier\/internal\/legacy-cli\.mjs:\d.*a\.js is empty|a\.js is empty.*legacy-cli\.mjs:\d/,
  },
  {
    name: 'sort-package-json overwrites in place',
    files: { 'package.json': '{"version":"1.0.0","name":"a"}' },
    words: [...under('kill'), '--', 'sort-package-json'],
    verdict: ['partial'],
    mentions: /sort-package-json\/cli\.js:67/,
  },
  {
    name: 'json renames its temporary file before the stream has written it',
    files: { 'a.json': '{"a":1}' },
    words: [...under('kill'), '--', 'json', '-I', '-f', 'a.json', '-e', 'this.a++'],
    verdict: ['partial'],
    mentions: /json\.js:1165/,
  },
  { name: 'taskbook renames a temporary file', words: [...under('kill'), ...TASKS], verdict: 'pass' },
  {
    name: 'taskbook does not flush that file',
    words: [...under('power'), ...TASKS],
    verdict: ['partial'],
    mentions: /storage\.js:115/,
  },
  { name: 'conf flushes and renames', words: [...under('power,kill'), ...SETTINGS], verdict: 'pass' },
  {
    name: 'conf takes a short write for a whole one',
    words: [...under('enospc'), ...SETTINGS],
    verdict: ['partial'],
    mentions: /write-file-atomic\/index\.js:\d/,
  },
  {
    name: 'terser makes its output anew in the next run',
    files: { 'a.js': 'let   a=1+1', 'out.js': 'old' },
    words: [...under('power,kill'), '--', 'terser', 'a.js', '-o', 'out.js'],
    verdict: 'pass',
  },
];
