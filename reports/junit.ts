import { markup, plain } from './plain.ts';
import { closingText, findingText } from './text.ts';
import { whyNoVerdict, type Result } from './wording.ts';

interface TestCase {
  readonly name: string;
  readonly outcome?: {
    readonly tag: 'failure' | 'error' | 'skipped';
    readonly message: string;
    readonly type?: string;
    readonly text: string;
  };
}

/** One suite for each scenario, and in it one case for each finding. A scenario with none has one case. */
export function junitXml(results: readonly Result[]): string {
  const suites = results.map((result) => ({ result, cases: casesOf(result) }));
  const seconds = results.reduce((sum, result) => sum + result.seconds, 0);
  const lines = suites.flatMap(({ result, cases }) => {
    const name = 'report' in result ? result.report.scenario : result.scenario;
    return [
      `  <testsuite${attributes({ name, ...totalsOf(cases, result.seconds) })}>`,
      ...cases.map((one) => caseXml(name, one, result.seconds / cases.length)),
      ...('report' in result ? [`    <system-out>${markup(closingText(result.report))}</system-out>`] : []),
      '  </testsuite>',
    ];
  });
  // Jenkins' schema allows `skipped` on a suite, but not on the list of them.
  const { skipped: _, ...totals } = totalsOf(
    suites.flatMap(({ cases }) => cases),
    seconds,
  );
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites${attributes({ name: 'powercut', ...totals })}>`,
    ...lines,
    '</testsuites>',
    '',
  ].join('\n');
}

function casesOf(result: Result): TestCase[] {
  const name = 'crash consistency';
  const unchecked = (text: string): TestCase => ({
    name,
    outcome: { tag: 'error', message: text.replace(/\n[^]*/, ''), text },
  });
  if (!('report' in result)) return [unchecked(result.error)];
  const { report } = result;
  const cases = report.findings.map((finding): TestCase => {
    const { id, kind, summary, accepted } = finding;
    const text = findingText(report, finding);
    return {
      name: `${summary} [${id}]`,
      outcome: accepted
        ? { tag: 'skipped', message: 'accepted by the baseline', text }
        : { tag: 'failure', message: summary, type: kind, text },
    };
  });
  if (report.verdict === 'fail') return cases;
  const why = whyNoVerdict(report);
  return [...cases, why ? unchecked(why) : { name }];
}

function caseXml(classname: string, { name, outcome }: TestCase, seconds: number): string {
  const start = `    <testcase${attributes({ classname, name, time: seconds.toFixed(3) })}`;
  if (!outcome) return `${start}/>`;
  const { tag, text, ...rest } = outcome;
  return `${start}>\n      <${tag}${attributes(rest)}>${markup(text)}</${tag}>\n    </testcase>`;
}

function totalsOf(cases: readonly TestCase[], seconds: number): Record<string, string | number> {
  const count = (tag: string): number => cases.filter(({ outcome }) => outcome?.tag === tag).length;
  return {
    tests: cases.length,
    failures: count('failure'),
    errors: count('error'),
    skipped: count('skipped'),
    time: seconds.toFixed(3),
  };
}

function attributes(values: Readonly<Record<string, string | number>>): string {
  return Object.entries(values)
    .map(([name, value]) => ` ${name}="${markup(plain(String(value)))}"`)
    .join('');
}
