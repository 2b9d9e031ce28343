import { plantTree, ROUTES, runProgram } from './program.ts';
import { runSide } from './side.ts';

export interface Corpus {
  /** Which written cases: a regular expression. */
  matching?: string;
  seed?: number;
  programs?: number;
}

await runSide(async ({ matching = '', seed = 1, programs = 0 }: Corpus) => {
  const { FAMILIES } = await import('../cases/families.ts');
  const written = Object.entries(FAMILIES)

    .flatMap(([family, cases]) =>
      Object.entries(cases).map(([name, steps]) => ({
        name: `${family}: ${name}`,
        steps,
        unprivileged: family === 'permissions',
      })),
    )
    .filter(({ name }) => new RegExp(matching).test(name));
  const generated = programs > 0 ? (await import('./random-programs.ts')).randomPrograms(seed, programs) : [];
  return [...written, ...generated].flatMap(({ name, steps, unprivileged }) =>
    ROUTES.map((route) => ({
      name,
      route,
      unprivileged,
      run(dir: string) {
        plantTree(dir);
        return runProgram(steps, route, dir);
      },
    })),
  );
});
