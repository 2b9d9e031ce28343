import { isDeepStrictEqual } from 'node:util';
import type { KnownCommand } from './known.ts';
import { kindsOf, ScratchFolders } from './support.ts';

export async function verdictOn({ files, prepare, words, verdict, mentions = /^/ }: KnownCommand) {
  const folders = new ScratchFolders(files, prepare);
  const { status, out, err, report } = await folders
    .run(...words.map((word) => word.replace('$HOME', folders.env.HOME!)))
    .finally(() => folders.remove());
  if (!report) return { isExpected: status === 2 && verdict instanceof RegExp && verdict.test(err), told: err.trim() };
  const found = status === 0 ? 'pass' : kindsOf(report);
  const unexplored = report.unexplored.map(({ code }: { code: string }) => code);
  return {
    isExpected: isDeepStrictEqual(found, verdict) && mentions.test(out),
    told: `${String(found)}, ${report.states} states [${unexplored.join()}] ${report.findings[0]?.actual ?? ''}`,
  };
}
