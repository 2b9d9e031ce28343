import { createHash } from 'node:crypto';
import type { Scenario } from '../../index.ts';

export type Environment = Parameters<Scenario['open']>[0];

/** A scenario with one planted bug, and the same without it. */
export interface Twins {
  readonly broken: Scenario;
  readonly fixed: Scenario;
}

const checksum = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 8);

/** JSON behind its checksum. */
export function seal(value: unknown): string {
  const json = JSON.stringify(value);
  return `${checksum(json)} ${json}`;
}

export function isSealed(text: string): boolean {
  return text.slice(0, 9) === `${checksum(text.slice(9))} `;
}

export function unseal<Value>(text: string): Value {
  if (!isSealed(text)) throw new Error('the checksum does not match');
  return JSON.parse(text.slice(9)) as Value;
}

export function load<Value>({ dir, fs }: Environment, name: string): Value {
  return unseal(fs.readFileSync(`${dir}/${name}`, 'utf8'));
}

export function withDescriptor({ dir, fs }: Environment, name: string, flags: string, use: (fd: number) => void): void {
  const fd = fs.openSync(`${dir}/${name}`, flags);
  try {
    use(fd);
  } finally {
    fs.closeSync(fd);
  }
}

export function flushDirectory(environment: Environment): void {
  withDescriptor(environment, '.', 'r', environment.fs.fsyncSync);
}

/** The three steps of a safe replacement. A planted bug takes the place of one. */
export interface Steps {
  readonly write?: (fd: number, text: string) => void;
  readonly flushFile?: (fd: number) => void;
  readonly flushName?: () => void;
}

export function replace(environment: Environment, name: string, text: string, steps: Steps = {}): void {
  const { dir, fs } = environment;
  const { write = fs.writeFileSync, flushFile = fs.fsyncSync, flushName = () => flushDirectory(environment) } = steps;
  withDescriptor(environment, `${name}.tmp`, 'w', (fd) => {
    write(fd, text);
    flushFile(fd);
  });
  fs.renameSync(`${dir}/${name}.tmp`, `${dir}/${name}`);
  flushName();
}
