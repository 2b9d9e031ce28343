import type { Finding, Report } from '../histories/report.ts';

function findingText(scenario: string, finding: Finding): string {
  const steps = finding.history.map((step) =>
    step.type === 'call'
      ? `    ${step.call} ${step.path} ${step.to ?? ''} ${step.detail ?? ''} ${step.fate ?? ''} ${step.site ?? ''}`
      : `  ${step.type} ${step.text}`,
  );
  const ending = [`  expected ${finding.expected.join(' or ')}, got ${finding.actual}`, `  Fix: ${finding.fix}`];
  return [`✗ ${scenario}: ${finding.summary} ${JSON.stringify(finding.profiles)}`, ...steps, ...ending].join('\n');
}

export function reportText(report: Report): string {
  const coverage = `${report.verdict}: ${report.states} states, ${report.recoveries} recoveries, exhaustive: ${report.exhaustive}`;
  return [
    ...report.findings.map((finding) => findingText(report.scenario, finding)),
    ...report.warnings,
    coverage,
  ].join('\n\n');
}
