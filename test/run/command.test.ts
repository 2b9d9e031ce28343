import { expect, test } from 'vitest';
import { commandIn, commandOf } from '../../run/command.ts';
import { troubleOf } from '../../run/exits.ts';
import { scratch } from './support.ts';

const FILES = {
  'cli.ts': '',
  'flagged.js': '#!/usr/bin/env -S node --expose-gc',
  'node_modules/tool/bin.js': '#!/usr/bin/env -S node --no-warnings',
  'node_modules/.bin/shimmed': `#!/bin/sh
basedir=$(dirname "$0")
if [ -x "$basedir/node" ]; then
  exec "$basedir/node"  "$basedir/../tool/bin.js" "$@"
else
  exec node  "$basedir/../tool/bin.js" "$@"
fi`,
};

test.for<[string, string | undefined]>([
  ['node cli.ts a', 'cli.ts'],
  ['node --max-old-space-size=64 --import tsx -- cli.ts a', 'cli.ts'],
  ['tsx cli.ts a', 'cli.ts'],
  ['linked a', 'node_modules/.bin/linked'],
  ['shimmed a', 'node_modules/tool/bin.js'],
  ['npx --no shimmed a', 'node_modules/tool/bin.js'],
  ['npx -p other shimmed a', undefined],
  ['tsx watch cli.ts a', undefined],
  ['node --require hook cli.ts a', undefined],
  ['./flagged.js a', undefined],
  ['node cli.ts a > out', undefined],
])('`%s` is the script %s', ([line, file], context) => {
  const { work } = scratch(context, FILES, 'ln -s ../tool/bin.js node_modules/.bin/linked');
  const { script } = commandIn(line, work);
  // Where it is installed, npx is a script too.
  const ours = script?.file.startsWith(work) ? script : undefined;
  expect(ours).toEqual(file && { file: `${work}/${file}`, args: ['a'] });
});

test.for<[string[], string | undefined]>([
  [['node', 'absent.js'], 'absent.js'],
  [['absent', 'f'], 'absent'],
  [['node', '-e', 'absent'], undefined],
  [['sh', 'absent'], undefined],
])('%j lacks %s', ([words, missing], context) => {
  expect(commandOf(words, scratch(context).work).missing).toBe(missing);
});

test.for([
  ['TypeError: no\n  at f\nNode.js v20', 'TypeError: no'],
  ['tool: error: not JSON\n  at line 1\n....^', 'tool: error: not JSON'],
  ['\u001B[31mlocked\u001B[0m\n---', 'locked'],
])('the line that tells why in %j', ([errors, line]) => {
  expect(troubleOf({ status: 1, output: Buffer.alloc(0), errors: errors! })).toBe(`exits with 1: ${line}`);
});
