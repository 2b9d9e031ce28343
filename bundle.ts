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
const FOLDERS = ['model', 'faults', 'histories', 'diagnosis', 'simulator/kernel', 'simulator/process', 'simulator/fs'];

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

await build({
  input: Object.fromEntries(modules.map((name) => [name, join(DIST, `${name}.js`)])),
  external: (specifier, importer) => importer !== undefined && !isBundled(specifier, importer),
  platform: 'node',
  treeshake: false,
  preserveEntrySignatures: 'allow-extension',
  output: {
    dir: DIST,
    chunkFileNames: '[name].js',
    minifyInternalExports: false,
    codeSplitting: {
      includeDependenciesRecursively: false,
      groups: FOLDERS.map((folder) => ({ name: `${folder}/bundle`, test: (file) => folderOf(file) === folder })),
    },
  },
});
