import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { needs } from '../needs.ts';
import { scratch } from './command.ts';

const example = (name: string) => readFileSync(new URL(`../../docs/examples/${name}`, import.meta.url), 'utf8');

function run(program: string, args: string[], content: string) {
  const file = join(scratch(), 'example.yml');
  writeFileSync(file, content);
  return spawnSync(program, [...args, file], { encoding: 'utf8' });
}

test('the workflow passes actionlint, which a slip does not', (context) => {
  needs(context, 'actionlint');
  const text = example('github-shards.yml');
  expect(run('actionlint', [], text)).toMatchObject({ status: 0, stdout: '' });
  expect(run('actionlint', [], text.replace('matrix.shard', 'matrix.share')).stdout).toContain(
    '"share" is not defined',
  );
});

test("every field of the job is one of Kubernetes' own, and a slip is not", (context) => {
  needs(context, 'kubectl', 'kubectl-convert');
  // With no cluster to ask, the job is decoded into the API's types, which drops what they do not know.
  const checkFields = (text: string) => {
    const written = run('kubectl', ['patch', '--local', '--type=merge', '--patch={}', '-o=json', '-f'], text);
    const decoded = run('kubectl-convert', ['--local', '-o=json', '-f'], text);
    expect(JSON.parse(decoded.stdout)).toMatchObject(JSON.parse(written.stdout));
  };
  const text = example('kubernetes-shards.yaml');
  checkFields(text);
  expect(() => checkFields(text.replace('completionMode', 'completionsMode'))).toThrow('to match object');
});
