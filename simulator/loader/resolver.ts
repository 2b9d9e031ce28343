import fs from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { NapiResolveOptions, ResolverFactory, ResolveResult } from 'oxc-resolver';
import { isUnderMount } from '../kernel/host-paths.ts';
import type { Aliases } from './aliases.ts';
import { ownEntry, ownFile } from './own.ts';
import { isInWorkingFolder } from './working-modules.ts';

// An import would first have Node scan the package for its exports, which doubles the time it takes to load.
const oxc = createRequire(import.meta.url)('oxc-resolver') as { ResolverFactory: typeof ResolverFactory };

export type Style = 'import' | 'require';

export interface Resolved {
  /** A path, or the specifier itself for a builtin or a `data:` URL. */
  readonly file: string;
  /** Makes another instance of the same file. */
  readonly query: string;
  /** `shared` modules are loaded once, by Node. `mounted` ones are on the simulated disk. */
  readonly origin: 'builtin' | 'shared' | 'fresh' | 'mounted';
  /** Whether its extension or its package.json says that it is an ES module. */
  readonly declaredEsm: boolean;
}

/** These hold nothing of the subject's, and the runner must be the one that is running. */
const ALWAYS_SHARED = ['fast-check', 'vitest'];
const PACKAGE_NAME = /^(?:@[^/]+\/)?[^/]+/;
const AS_TYPESCRIPT: NapiResolveOptions = {
  tsconfig: 'auto',
  extensions: ['.ts', '.tsx', '.js', '.jsx', '.json', '.node'],
  extensionAlias: {
    '.js': ['.ts', '.tsx', '.js', '.jsx'],
    '.jsx': ['.tsx', '.jsx'],
    '.mjs': ['.mts', '.mjs'],
    '.cjs': ['.cts', '.cjs'],
  },
};

export function isTypeScript(file: string): boolean {
  return /\.([cm]?ts|tsx)$/.test(file);
}

function options(style: Style): NapiResolveOptions {
  const requiresEsm = Reflect.get(process.features, 'require_module') === true;
  return {
    conditionNames: ['node', 'node-addons', style, ...(requiresEsm ? ['module-sync'] : [])],
    extensions: ['.js', '.json', '.node', '.ts', '.tsx', '.jsx'],
    moduleType: true,
  };
}

function notFound(specifier: string, parent: string, style: Style, reason = ''): Error {
  const detail = reason === '' || reason.startsWith('Cannot find module') ? '' : `: ${reason}`;
  const error = new Error(`Cannot find module '${specifier}' imported from ${parent}${detail}`);
  if (/is not (exported|defined by "exports")/.test(reason))
    return Object.assign(error, { code: 'ERR_PACKAGE_PATH_NOT_EXPORTED' });
  if (reason.startsWith('Package import specifier'))
    return Object.assign(error, { code: 'ERR_PACKAGE_IMPORT_NOT_DEFINED' });
  return Object.assign(error, { code: style === 'import' ? 'ERR_MODULE_NOT_FOUND' : 'MODULE_NOT_FOUND' });
}

/** With Node's own code, for a subject that falls back on something else. */
function noSqlite(): Error {
  const message = `This Node, ${process.version}, has no node:sqlite. It needs Node 22.13 or later, and \`native: true\` in the scenario.`;
  return Object.assign(new Error(message), { code: 'ERR_UNKNOWN_BUILTIN_MODULE' });
}

function unversioned(file: string, origin: Resolved['origin']): Resolved {
  return { file, query: '', origin, declaredEsm: file.endsWith('.mjs') };
}

/** Resolves as Node does, and also as TypeScript projects expect: no extension, `.js` for `.ts`, tsconfig paths. */
export class Resolver {
  private readonly shared: ReadonlySet<string>;
  private readonly factories: Record<Style, ResolverFactory>;
  private readonly aliases: Aliases | undefined;

  constructor(shared: readonly string[], aliases?: Aliases) {
    this.aliases = aliases;
    this.shared = new Set([...ALWAYS_SHARED, ...shared]);
    const imports = new oxc.ResolverFactory(options('import'));
    this.factories = { import: imports, require: imports.cloneWithOptions(options('require')) };
  }

  resolve(specifier: string, parent: string, style: Style): Resolved {
    const target = this.aliases?.get(specifier);
    if (target === undefined) return this.resolveAsNamed(specifier, parent, style);
    const asked = style === 'import' && path.isAbsolute(target) ? pathToFileURL(target).href : target;
    const substitute = this.resolveAsNamed(asked, parent, style);
    // A stub may wrap what it stands in for.
    return substitute.file === parent ? this.resolveAsNamed(specifier, parent, style) : substitute;
  }

  private resolveAsNamed(specifier: string, parent: string, style: Style): Resolved {
    if (isBuiltin(specifier)) return unversioned(specifier, 'builtin');
    if (specifier === 'node:sqlite') throw noSqlite();
    if (specifier.startsWith('data:')) return unversioned(specifier, 'shared');
    const entry = ownEntry(specifier);
    if (entry) return unversioned(entry, 'shared');

    const isUrl = style === 'import' && /^(file:|\.{0,2}\/)/.test(specifier);
    const [, target = specifier, query = ''] = (isUrl && /^([^?#]*)(.*)$/s.exec(specifier)) || [];
    const request = !isUrl ? target : target.startsWith('file:') ? fileURLToPath(target) : decodeURIComponent(target);
    const absolute =
      /^\.{1,2}[\\/]/.test(request) || path.isAbsolute(request) ? path.resolve(path.dirname(parent), request) : '';
    const onSimulatedDisk = (): Resolved => {
      const candidates = ['', '.js', '.json', `${path.sep}index.js`].map((ending) => absolute + ending);
      const file = candidates.find((candidate) => fs.statSync(candidate, { throwIfNoEntry: false })?.isFile());
      if (!file) throw notFound(specifier, parent, style);
      return { ...unversioned(file, 'mounted'), query };
    };
    if (isUnderMount(absolute)) return onSimulatedDisk();

    const found = this.find(request, parent, style);
    if (!found.path && isInWorkingFolder(absolute)) return onSimulatedDisk();
    if (!found.path) throw notFound(specifier, parent, style, found.error);
    const own = ownFile(found.path);
    if (own) return unversioned(own, 'shared');
    const shared = found.path.endsWith('.node') || this.isShared(specifier, found.path);
    const declaredEsm = (found.moduleType as string | undefined) === 'module';
    return { file: found.path, query, origin: shared ? 'shared' : 'fresh', declaredEsm };
  }

  private find(request: string, parent: string, style: Style): ResolveResult {
    const factory = this.factories[style];
    const found = factory.sync(path.dirname(parent), request);
    if (!found.path && request === 'fast-check')
      return factory.sync(path.dirname(fileURLToPath(import.meta.url)), request);
    if (parent.includes('node_modules') || (found.path && !isTypeScript(parent))) return found;
    // TypeScript means its sources, and a stale build of them must not be checked in their place.
    const mapped = factory.cloneWithOptions({ ...options(style), ...AS_TYPESCRIPT }).resolveFileSync(parent, request);
    if (!mapped.path || !found.path) return mapped.path ? mapped : found;
    const isSource = isTypeScript(mapped.path) && !/node_modules|\.d\.[cm]?ts$/.test(mapped.path);
    return isSource && !this.isShared(request, found.path) ? mapped : found;
  }

  private isShared(specifier: string, file: string): boolean {
    const inPackage = file.replaceAll(path.sep, '/').replace(/.*\/node_modules\//s, '');
    return [specifier, inPackage].some((name) => this.shared.has(PACKAGE_NAME.exec(name)?.[0] ?? ''));
  }
}
