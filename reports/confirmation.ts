import type { Confirmation, RealStep, Sighting } from '../formats/confirmation.ts';
import { counted, plain } from './plain.ts';

const MOST_STEPS = 60;
const MOST_FILES = 20;

export function confirmationText(confirmation: Confirmation): string {
  const { scenario, finding, kernel, fs, tries, predicted, seen, otherKinds } = confirmation;
  const subject = `${scenario}: ${finding.summary}`;
  const lines = seen
    ? [`✗ ${subject}`, `  confirmed on Linux ${kernel}, ${fs}, at try ${tries}`, '', ...sightingLines(seen)]
    : [
        `? ${subject}`,
        `  not seen in ${counted(tries, 'try')} on Linux ${kernel}, ${fs}`,
        '',
        `  ${caveat(fs, predicted)}`,
      ];
  if (otherKinds.length > 0) lines.push(`  Other tries failed in another way: ${otherKinds.join(', ')}.`);
  return lines.map(plain).join('\n');
}

function caveat(fs: string, predicted: boolean | null): string {
  if (predicted === false) return `The ${fs} profile rules it out too.`;
  const opinion = predicted ? `The ${fs} profile allows it` : `A short search of the ${fs} profile could not tell`;
  return `${opinion}, and "not seen" is weak evidence: more --tries, or another kernel or drive, may show it.`;
}

function sightingLines({ history, disk, followUp, expected, actual, threw }: Sighting): string[] {
  const earlier = history.length - MOST_STEPS;
  const files = disk.filter(({ kind }) => kind !== 'directory');
  return [
    ...(earlier > 0 ? [`  … ${counted(earlier, 'earlier step')}`] : []),
    ...history.slice(-MOST_STEPS).map(stepLine),
    files.length > 0 ? '  the filesystem holds' : '  the filesystem holds no file',
    ...files
      .slice(0, MOST_FILES)
      .map(({ path, size, preview }) => `    ${path} (${counted(size, 'byte')})  ${preview}`.trimEnd()),
    ...(files.length > MOST_FILES ? ['    …'] : []),
    ...followUp.map((operation) => `  the state is right; then apply(${operation}) and reopen`),
    `  expected ${expected.join(' or ')}, ${threw ? 'but' : 'read'} ${actual}`,
  ];
}

function stepLine(step: RealStep): string {
  switch (step.type) {
    case 'call':
      return `    ${step.call.padEnd(9)} ${step.path}${step.to ? ` → ${step.to}` : ''}${step.detail ? ` (${step.detail})` : ''}`;
    case 'provoked':
      return `    · provoked: ${step.text}`;
    case 'crash':
      return `  ── ${step.text} ──`;
    case 'apply':
      return `  apply(${step.text})`;
    default:
      return `  ${step.type}`;
  }
}
