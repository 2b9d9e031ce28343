/**
 * A restart forgets what modules keep in their variables, and Node evaluates a module only once. So this loader stands
 * in for Node's. Each file is resolved and compiled once, into a function (unit.ts, compile.ts), and each boot calls
 * those functions anew with a registry of its own (registry.ts).
 */
import fs from 'node:fs';
import { unescape } from 'node:querystring';
import { fileURLToPath } from 'node:url';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Awaitable } from '../../faults/machine.ts';
import { aliasesIn, withoutAliases } from './aliases.ts';
import { EsInstance } from './es-instance.ts';
import { compiledDefault, type Instance, watch } from './instance.ts';
import { cannotLoad } from './load-error.ts';
import { mapStackTraces } from './moved-lines.ts';
import { Registry, type RunHooks } from './registry.ts';
import { Catalog } from './unit.ts';

/** A module and its imports, compiled. */
export interface Program {
  /** Evaluates them all anew, and gives the module's default export. */
  run(hooks?: RunHooks): Awaitable<unknown>;
}

function defaultExport(instance: Instance): unknown {
  let value: unknown;
  watch(instance.resolve('default'), (current) => (value = current));
  return instance instanceof EsInstance ? value : compiledDefault(value);
}

/** The name after `#` in a module's URL. It picks one scenario from a default export that is a record of them. */
function member(exported: unknown, url: URL): unknown {
  if (!url.hash) return exported;
  const name = unescape(url.hash.slice(1));
  const members = Object(exported) as Record<string, unknown>;
  if (Object.hasOwn(members, name)) return members[name];
  throw new CannotCheck(
    `The default export of ${fileURLToPath(url)} has no scenario "${name}".`,
    `Valid: ${Object.keys(members).join(', ')}.`,
  );
}

export async function compileProgram(url: URL, shared: readonly string[]): Promise<Program> {
  if (url.protocol !== 'file:' || !fs.statSync(url, { throwIfNoEntry: false })?.isFile()) {
    const name = url.protocol === 'file:' ? fileURLToPath(url) : url.href;
    throw new CannotCheck(`There is no scenario file at ${name}.`, 'Give the path or the file: URL of its module.');
  }
  mapStackTraces();
  try {
    const catalog = new Catalog(shared, aliasesIn(url));
    const entry = catalog.base(fileURLToPath(url)).dependency(withoutAliases(url).href, 'import');
    await entry.prepare();
    return {
      run(hooks): Awaitable<unknown> {
        const registry = new Registry(catalog, hooks, hooks?.isMain ? entry : undefined);
        const instance = registry.link(entry);
        const scenario = (): unknown => !hooks?.isMain && member(defaultExport(instance), url);
        return registry.evaluate(instance)?.then(scenario) ?? scenario();
      },
    };
  } catch (error) {
    throw cannotLoad(url, error);
  }
}
