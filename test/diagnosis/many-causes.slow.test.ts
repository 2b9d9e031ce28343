import { expect, test } from 'vitest';
import { accepting, withBaseline, writeBaseline } from '../../formats/baseline.ts';
import { check } from '../../index.ts';
import { scratch, subject } from '../scale/command.ts';

test('with a baseline a thirteenth cause is told, and twelve accepted ones do not hide it', async () => {
  const baseline = `${scratch()}/b.json`;
  writeBaseline(baseline, []);
  const report = await check(subject('thirteenFolders'), { baseline, out: false });
  expect(report.findings).toHaveLength(13);
  const twelve = accepting([], { ...report, findings: report.findings.slice(0, 12) }, true);
  expect(withBaseline(report, twelve).findings.filter(({ accepted }) => !accepted)).toHaveLength(1);
});

test('without one, it is warned of', async () => {
  const { warnings } = await check(subject('thirteenFolders'), { out: false });
  expect(warnings).toEqual([expect.stringContaining('not explained')]);
});
