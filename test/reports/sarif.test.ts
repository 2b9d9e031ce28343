import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import { sarif } from '../../reports/sarif.ts';
import { needs } from '../needs.ts';
import { finding, hostileReport, longHistory, report } from './samples.ts';

const logOf = (...findings: ReturnType<typeof finding>[]) =>
  JSON.parse(sarif([{ report: report(findings), seconds: 1 }], '1.0.0'));
const renameAt = (site?: string) =>
  finding({ history: [{ type: 'call', call: 'rename', path: 's', fate: 'lost', site }] });

test.each([
  ['my src/save.js:2', { uri: 'my%20src/save.js', uriBaseId: '%SRCROOT%' }, 2],
  ['/opt/tool/save.c:7', { uri: 'file:///opt/tool/save.c' }, 7],
  ['/usr/bin/gzip+0xd0f9', { uri: '.powercut/s-lost.json', uriBaseId: '%SRCROOT%' }, 1],
])('a finding at %s stands on a line', (site, artifactLocation, startLine) => {
  const [{ physicalLocation }] = logOf(renameAt(site)).runs[0].results[0].locations;
  expect(physicalLocation).toEqual({ artifactLocation, region: { startLine } });
});

test('a subject’s text makes no link', () => {
  const [{ message }] = logOf(finding({ actual: '[a](b) {0}' })).runs[0].results;
  expect(message.text).toContain('\\[a\\](b) {{0}}');
});

test('every kind of result fits the schema', (context) => {
  needs(context, 'test/subjects');
  const require = createRequire(new URL('../subjects/', import.meta.url));
  const ajv = new (require('ajv'))({ schemaId: 'auto', validateSchema: false });
  ajv.addMetaSchema(require('ajv/lib/refs/json-schema-draft-04.json'));
  const validate = ajv.compile(require('@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json'));
  const findings = [finding({ accepted: true }), finding({ history: longHistory }), { ...renameAt(), replay: null }];
  const results = [
    { report: report(findings), seconds: 1 },
    { report: hostileReport, seconds: 1 },
    { report: report([], { unexplored: [{ code: 'spin', text: 'It spun.', site: null }] }), seconds: 1 },
    { scenario: 'broken', error: 'No verdict.', seconds: 1 },
  ];
  const log = JSON.parse(sarif(results, '1.0.0'));
  expect([validate(log), validate.errors]).toEqual([true, null]);
  expect(log.runs[0].invocations[0].executionSuccessful).toBe(false);
  log.runs[0].results[0].level = 'grave';
  expect(validate(log)).toBe(false);
});
