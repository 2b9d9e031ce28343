/** SARIF 2.1.0, by which code review shows each finding on the line to change. */
import { isAbsolute, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { CallStep, Finding, Report } from '../formats/report.ts';
import { plain, plainLines } from './plain.ts';
import { isMishap, objectOf } from './rows.ts';
import { findingText } from './text.ts';
import { whyNoVerdict, type Result } from './wording.ts';

const SCHEMA = 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json';
/** A place in a module with no debug information has no line. */
const SITE = /^(.+):([1-9]\d*)$/s;
const MOST_STEPS = 100;

const RULES: Readonly<Record<Finding['kind'], string>> = {
  lost: 'An acknowledged write is lost.',
  partial: 'A partial state shows.',
  duplicated: 'An operation counts twice.',
  unrecoverable: 'The data cannot be read or written again.',
};

export function sarif(results: readonly Result[], version: string): string {
  const reports = results.flatMap((result) => ('report' in result ? [result.report] : []));
  const errors = results.flatMap((result) => {
    const [name, why] =
      'report' in result ? [result.report.scenario, whyNoVerdict(result.report)] : [result.scenario, result.error];
    return why ? [{ level: 'error', message: messageOf(`${name}: ${why}`) }] : [];
  });
  const notes = reports.flatMap(({ scenario, unexplored }) =>
    unexplored.map(({ text }) => ({ level: 'note', message: messageOf(`${scenario}: ${text}`) })),
  );
  const rules = Object.entries(RULES).map(([id, text]) => ({ id, shortDescription: { text } }));
  const run = {
    tool: { driver: { name: 'powercut', version, rules } },
    invocations: [{ executionSuccessful: errors.length === 0, toolExecutionNotifications: [...errors, ...notes] }],
    results: reports.flatMap((report) => report.findings.map((finding) => resultOf(report, finding))),
  };
  return `${JSON.stringify({ $schema: SCHEMA, version: '2.1.0', runs: [run] }, undefined, 2)}\n`;
}

function resultOf(report: Report, finding: Finding): object {
  const calls = finding.history.filter((step) => step.type === 'call');
  const steps = calls.slice(-MOST_STEPS).flatMap((call) => {
    const location = locationOf(call.site);
    const text = plain(`${call.call} ${objectOf(call)}${call.fate ? `: ${call.fate}` : ''}`);
    return location ? [{ location: { ...location, message: messageOf(text) } }] : [];
  });
  // Code review shows nothing that lies in no file.
  const location =
    locationOf(siteAtFault(finding, calls)) ?? locationOf(finding.replay ? `${finding.replay}:1` : undefined);
  return {
    ruleId: finding.kind,
    level: 'error',
    message: messageOf(findingText(report, finding)),
    locations: [{ ...location, logicalLocations: [{ name: plain(report.scenario) }] }],
    partialFingerprints: { 'powercut/v1': `${plain(report.scenario)}:${finding.id}` },
    ...(steps.length > 0 && { codeFlows: [{ threadFlows: [{ locations: steps }] }] }),
    ...(finding.accepted && { suppressions: [{ kind: 'external', justification: 'The baseline accepts it.' }] }),
  };
}

/** The line that the fix names. One of the user's own is better than one in a package, which no review shows. */
function siteAtFault({ flushes, fix }: Finding, calls: readonly CallStep[]): string | undefined {
  const latestFirst = calls.toReversed();
  const sites = [
    ...flushes.map(({ after }) => after.site),
    ...latestFirst.filter(({ site }) => fix.includes(`(${site})`)).map(({ site }) => site),
    ...latestFirst.filter(({ fate }) => isMishap(fate)).map(({ site }) => site),
    latestFirst[0]?.site,
  ].filter((site) => site !== undefined && SITE.test(site));
  return sites.find((site) => !site?.includes('node_modules')) ?? sites[0];
}

function locationOf(site: string | undefined): object | undefined {
  const [, file, line] = SITE.exec(site ?? '') ?? [];
  if (!file) return undefined;
  const artifactLocation = isAbsolute(file)
    ? { uri: pathToFileURL(file).href }
    : { uri: file.toWellFormed().split(sep).map(encodeURIComponent).join('/'), uriBaseId: '%SRCROOT%' };
  return { physicalLocation: { artifactLocation, region: { startLine: Number(line) } } };
}

/** In a message, square brackets make a link, and braces a placeholder. */
function messageOf(text: string): { text: string } {
  return {
    text: plainLines(text)
      .replaceAll(/[[\]\\]/g, '\\$&')
      .replaceAll(/[{}]/g, '$&$&'),
  };
}
