/**
 * The build's second step. Node takes a third of a millisecond to find and link each module, and every check and every
 * thread loads hundreds. So the compiled files of each large folder are joined into its `bundle.js`, and left as re-exports
 * of that. A stack frame still shows its folder, which is how the simulator tells its own frames from the subject's.
 */
import { readdirSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { build } from 'rolldown';

const DIST = join(import.meta.dirname, 'dist');
/** Only what every check loads. In their sub-folders, `import.meta.url` would name the bundle. */
const JOINED = [
  'model',
  'faults',
  'histories',
  'diagnosis',
  'formats',
  'simulator/kernel',
  'simulator/process',
  'simulator/fs',
  'simulator/watchdog',
];
/** The other files of these stay apart, since many load on demand, but they import straight from the bundles. */
const LINKED = ['api', 'base', 'cli', 'reports', 'simulator/loader'];
const FOLDERS = [...JOINED, ...LINKED];

const folderOf = (file: string): string | undefined =>
  FOLDERS.find((folder) => resolve(file).startsWith(join(DIST, folder) + sep));

const isBundled = (specifier: string, importer: string): boolean =>
  (specifier.startsWith('.') || isAbsolute(specifier)) && folderOf(resolve(dirname(importer), specifier)) !== undefined;

// By the sources, since dist/ may hold files that are left from another commit.
const modules = FOLDERS.flatMap((folder) =>
  readdirSync(join(import.meta.dirname, folder), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => `${folder}/${file.slice(0, -'.ts'.length).replaceAll(sep, '/')}`),
);

const { output } = await build({
  input: Object.fromEntries(modules.map((name) => [name, join(DIST, `${name}.js`)])),
  external: (specifier, importer) => importer !== undefined && !isBundled(specifier, importer),
  // For Node, each file would import a helper that none needs.
  platform: 'neutral',
  treeshake: false,
  preserveEntrySignatures: 'allow-extension',
  output: {
    dir: DIST,
    chunkFileNames: '[name].js',
    minifyInternalExports: false,
    codeSplitting: {
      includeDependenciesRecursively: false,
      groups: JOINED.map((folder) => ({ name: `${folder}/bundle`, test: (file) => folderOf(file) === folder })),
    },
  },
});

// Rolldown puts shared code at the top if folders import each other, and there `import.meta.url` would be wrong.
const strays = output.map(({ fileName }) => fileName).filter((name) => folderOf(join(DIST, name)) === undefined);
if (strays.length > 0) throw new Error(`These files were moved out of their folders: ${strays.join(', ')}`);
