import { describe } from '../fs/differential/describe.ts';
import { plantTree } from '../fs/differential/program.ts';
import { runSide } from '../fs/differential/side.ts';

export interface Selection {
  /** Which clients: a regular expression. */
  matching?: string;
  slow?: boolean;
}

/** A library's work in a folder that holds the usual tree. What it yields is compared. */
export type Client = (dir: string) => AsyncGenerator;

await runSide(async ({ matching = '', slow = false }: Selection) => {
  const { CLIENTS } = slow ? await import('./slow-clients.ts') : await import('./clients.ts');
  return Object.entries<Client>(CLIENTS)
    .filter(([name]) => new RegExp(matching).test(name))
    .map(([name, client]) => ({
      name,
      route: 'client',
      // A database's files hold times and process ids.
      skipsTree: slow,
      async run(dir: string) {
        plantTree(dir);
        const lines: string[] = [];
        try {
          for await (const seen of client(dir)) lines.push(describe(seen).replaceAll(dir, '$'));
        } catch (error) {
          // Work that fails on the real disk proves nothing, so that crashes the run.
          if (process.argv[2] === 'real') throw error;
          lines.push(`threw ${error.stack}`);
        }
        return lines;
      },
    }));
});
