import { checkAll } from './check-all.ts';
import { homedir } from 'node:os';
import { resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { check } from '../api/check.ts';
import type { Options } from '../api/option-types.ts';
import { DEFAULT_OUT } from '../api/options.ts';
import { CannotCheck } from '../base/cannot-check.ts';
import { relativeUrl } from '../base/relative-url.ts';
import type { Report } from '../formats/report.ts';
import { REQUEST, type RunRequest } from '../run/request.ts';
import { nameOf } from '../run/scenario.ts';
import { NotSimulated } from '../simulator/kernel/not-simulated.ts';
import { withoutLinks } from '../simulator/process/layout.ts';
import { optionsOf, type CheckValues } from './check-flags.ts';
import { scenarioFolder, writeScenario } from './made-scenario.ts';

type Asked = Omit<RunRequest, 'folder' | 'out'>;

/** Checks the command as a scenario, and gives the exit status. */
export function checkRequest(given: Asked, values: CheckValues): Promise<number> {
  const place = { folder: process.cwd(), out: resolve(values.out ?? DEFAULT_OUT) };
  const { depth = 1, timeout } = optionsOf(values);
  const wantedDepth = depth > 1 && given.read === undefined;
  const asked = { ...given, scratch: given.scratch.map(asInFindings), ...(wantedDepth && { wantedDepth }) };
  const out = scenarioFolder(values);
  const checkAs = (request: Asked, options: Options): Promise<Report> =>
    check(
      pathToFileURL(writeScenario('run', textOf(request, out, place, timeout), out)),
      wantedDepth ? { ...options, depth: 1 } : options,
    );

  return checkAll([nameOf(asked)], values, async (_, options) => {
    const report = await checkAs(asked, options).catch((error: unknown) => {
      if (!(error instanceof NotSimulated)) throw error;
      return underStrace(error, (needsStrace) => checkAs({ ...asked, needsStrace }, options));
    });
    return decided(report);
  });
}

/** A shell turns `~/index` and `$PWD/index` into real paths. Files are matched by the names that findings give them. */
function asInFindings(pattern: string): string {
  const folders = [
    { path: process.cwd(), name: '' },
    { path: homedir(), name: '~/' },
  ];
  const [folder] = folders
    .filter(({ path }) => pattern.startsWith(path + sep))
    .sort((a, b) => b.path.length - a.path.length);
  return folder ? folder.name + pattern.slice(folder.path.length + 1).replaceAll(sep, '/') : pattern;
}

async function underStrace(error: NotSimulated, work: (why: string) => Promise<Report>): Promise<Report> {
  const [why = ''] = error.message.split('\n');
  try {
    return await work(why);
  } catch (refusal) {
    if (refusal instanceof CannotCheck) refusal.message = `${why} So it needs strace.\n${refusal.message}`;
    throw refusal;
  }
}

/** A pass that rests only on files that differ from run to run is none. */
function decided(report: Report): Report {
  const doubt = report.unexplored.find(({ code }) => code === 'files-undecided');
  if (!doubt || report.verdict === 'fail') return report;
  throw new CannotCheck(doubt.text, 'Give --read a command that prints the state, without times or random values.');
}

/** Folders are relative to the file, so that a replay works in another checkout. */
function textOf(
  request: Asked,
  at: string,
  place: Pick<RunRequest, 'folder' | 'out'>,
  timeout: number | undefined,
): string {
  const urlOf = (path: string): string => JSON.stringify(relativeUrl(withoutLinks(resolve(at)), path) || './');
  return `// Written by powercut run. It holds what was asked, for workers and replays.
import { fileURLToPath } from 'node:url';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const request = ${JSON.stringify(request, undefined, 2)};

export default {${timeout === undefined ? '' : `\n  timeout: ${JSON.stringify(timeout)},`}
  [Symbol.for('${REQUEST}')]: { ...request, folder: path(${urlOf(place.folder)}), out: path(${urlOf(place.out)}) },
};
`;
}
