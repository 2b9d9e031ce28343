import { statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { unescape } from 'node:querystring';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { closest, distance } from 'fastest-levenshtein';
import { CannotCheck } from '../base/cannot-check.ts';
import { MOST_PROCESSES } from '../faults/group.ts';
import { UNNAMED } from '../formats/replay.ts';
import { withAliases } from '../simulator/loader/aliases.ts';
import { loadDefault } from '../simulator/loader/load-default.ts';
import { stoppingSpins } from '../simulator/watchdog/stop-spins.ts';
import type { Behaviour } from '../model/scenario.ts';
import { locateAliases } from './alias-option.ts';
import type { Options, Scenario } from './option-types.ts';
import { OPTIONS, SCENARIO_OPTIONS } from './options.ts';
import { flag, invalid, isRecord, wholeNumber } from '../base/input.ts';
import { ReachedHome } from '../simulator/process/layout.ts';
import { requestIn } from '../run/request.ts';

/** A scenario that has been checked for shape, and where it came from. */
export interface Source {
  readonly name: string;
  readonly url: URL | undefined;
  readonly scenario: Scenario;
  /** Fields that powercut does not know, and ignores. */
  readonly unknownFields: readonly string[];
  /** Whether its home is simulated: because it says so, or because it would write to the real one. */
  readonly home: boolean;
  /** The real path at which it was seen to do that. */
  readonly reachedHome?: string | undefined;
}

export const AS_A_MODULE =
  "Export the scenario as the default of a module, and pass that module's URL: check(new URL('./scenario.mjs', import.meta.url)).";

const FIELDS = [
  ...([
    'name',
    'setup',
    'open',
    'operations',
    'apply',
    'read',
    'durable',
    'close',
    'model',
    'idempotent',
    'concurrency',
    'processes',
    'native',
    'home',
    'scratch',
    'shared',
  ] satisfies (keyof Behaviour)[]),
  ...SCENARIO_OPTIONS,
];

const SHAPE = 'A scenario is a plain object with open, operations, apply and read: see docs/scenarios.md.';

type LoadOptions = Pick<Options, 'timeout' | 'alias'>;

/** With `home`, the home folder is simulated whatever the scenario says. */
export function loadSource(given: unknown, options: LoadOptions = {}, home = false): Promise<Source> {
  return load(given, options, home).catch(async (error: unknown) => {
    if (!(error instanceof ReachedHome)) throw error;
    return { ...(await load(given, options, true)), reachedHome: error.path };
  });
}

async function load(given: unknown, { timeout, alias }: LoadOptions, home: boolean): Promise<Source> {
  if (typeof given !== 'string' && !(given instanceof URL)) {
    const source = sourceOf(given, undefined, home);
    if (Object.keys({ ...source.scenario.alias, ...alias }).length === 0) return source;
    throw new CannotCheck('`alias` cannot reach the imports of a scenario that is given as an object.', AS_A_MODULE);
  }
  let url = given instanceof URL || given.startsWith('file:') ? new URL(given) : pathToFileURL(resolve(given));
  if (url.protocol !== 'file:') throw invalid('scenario URL', url.href, 'a file: URL');
  const path = fileURLToPath(url);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    throw new CannotCheck(
      `There is no scenario file at ${path}.`,
      'Check the path, or write one with `powercut init`.',
    );
  }
  if (alias !== undefined) url = withAliases(url, 'alias', locateAliases(alias, [process.cwd(), dirname(path)]));
  url = withAliases(url, 'scenario-alias', new Map());
  const exported = await stoppingSpins(OPTIONS.timeout.check(timeout), () => loadDefault(url, { seed: 1, home }));
  if (exported === undefined)
    throw new CannotCheck(`${path} has no default export.`, `Export the scenario as the default. ${SHAPE}`);
  const request = isRecord(exported) && requestIn(exported);
  if (request)
    return sourceOf({ ...(await import('../run/scenario.ts')).scenarioFor(request), ...exported }, url, false);
  const source = sourceOf(exported, url, home);
  const own = locateAliases(source.scenario.alias ?? {}, [dirname(path), process.cwd()]);
  return { ...source, url: withAliases(url, 'scenario-alias', own) };
}

function sourceOf(given: unknown, url: URL | undefined, home: boolean): Source {
  if (!isRecord(given))
    throw invalid('scenario', given, 'an object with open, operations, apply and read, or the URL of its module');
  refuseIfRecord(given, url);
  const unknownFields = Object.keys(given).filter((key) => !(FIELDS as string[]).includes(key));
  for (const key of unknownFields) {
    const meant = closest(key, FIELDS);
    if (distance(key, meant) <= (key[0] === meant[0] && key.length > 4 ? 2 : 1)) {
      throw new CannotCheck(
        `The scenario has a field "${key}". Did you mean "${meant}"?`,
        `Valid: ${FIELDS.join(', ')}.`,
      );
    }
  }
  checkShape(given);
  const fileName =
    url && (unescape(url.hash.slice(1)) || basename(fileURLToPath(url)).replace(/(\.crash)?\.[cm]?[jt]sx?$/, ''));
  const scenario = given as unknown as Scenario;
  return {
    name: scenario.name ?? fileName ?? UNNAMED,
    url,
    scenario,
    unknownFields,
    home: home || scenario.home === true,
  };
}

function refuseIfRecord(given: Record<string, unknown>, url: URL | undefined): void {
  const isScenario = (value: unknown): boolean => isRecord(value) && typeof value.open === 'function';
  const members = Object.keys(given).filter((name) => isScenario(given[name]));
  if (isScenario(given) || members.length === 0) return;
  const one = url ? `Name one after #, as in ${basename(fileURLToPath(url))}#${members[0]}` : 'Give one of them';
  throw new CannotCheck(
    'This is a record of scenarios, and not one scenario.',
    `${one}. Valid: ${members.join(', ')}.`,
  );
}

function checkShape(scenario: Record<string, unknown>): void {
  const malformed = (problem: string): CannotCheck => new CannotCheck(`The scenario's ${problem}.`, SHAPE);
  for (const field of ['open', 'apply', 'read']) {
    if (typeof scenario[field] !== 'function')
      throw malformed(`${field} is ${field in scenario ? 'not a function' : 'missing'}`);
  }
  for (const field of ['setup', 'durable', 'close']) {
    if (scenario[field] !== undefined && typeof scenario[field] !== 'function')
      throw malformed(`${field} is not a function`);
  }
  const { operations, model, name, concurrency } = scenario;
  if (!Array.isArray(operations) && !(isRecord(operations) && typeof operations.generate === 'function')) {
    throw malformed('operations must be a list, or a fast-check arbitrary of lists');
  }
  if (model !== undefined && !(isRecord(model) && 'initial' in model && typeof model.step === 'function')) {
    throw malformed('model must be { initial, step(state, operation) }');
  }
  if (name !== undefined && (typeof name !== 'string' || name === '')) throw malformed('name must be text');
  for (const field of ['scratch', 'shared']) {
    const list = scenario[field] ?? [];
    if (!Array.isArray(list) || list.some((item) => typeof item !== 'string'))
      throw malformed(`${field} must be a list of text`);
  }
  flag('idempotent', scenario.idempotent);
  OPTIONS.timeout.check(scenario.timeout);
  flag('native', scenario.native);
  flag('home', scenario.home);
  wholeNumber('concurrency', concurrency ?? 1, 1, 64);
  wholeNumber('processes', scenario.processes ?? 1, 1, MOST_PROCESSES);
}
