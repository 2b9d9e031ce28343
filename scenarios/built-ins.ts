/** Each built-in scenario's module, without its extension. */
const SINGLES: ReadonlyMap<string, string> = new Map([
  ['store', 'store/scenario'],
  ['store-generated', 'store/generated'],
  ['store-sample', 'store/sample'],
  ['store-folding', 'store/folding'],
  ['store-backup', 'store/backup'],
]);

/** Modules whose default export is a record of scenarios. A member goes by `family/member`. */
const FAMILIES: ReadonlyMap<string, string> = new Map([
  ['store', 'store/bugs'],
  ['store-shared', 'store/shared'],
  ['classes', 'classes/classes'],
  ['litmus', 'litmus/litmus'],
]);

export const BUILT_IN_SUMMARY = [...SINGLES.keys(), ...Array.from(FAMILIES.keys(), (name) => `${name}/NAME`)].join(
  ', ',
);

function urlOf(module: string): URL {
  return new URL(module + import.meta.url.slice(import.meta.url.lastIndexOf('.')), import.meta.url);
}

/** A URL, and not an object, so that a replay file can name it for another process. */
export function builtIn(name: string): URL | undefined {
  const single = SINGLES.get(name);
  if (single) return urlOf(single);
  const [, family = '', member = ''] = /^([^/]+)\/([\w-]+)$/.exec(name) ?? [];
  const module = FAMILIES.get(family);
  return module ? new URL(`#${member}`, urlOf(module)) : undefined;
}

export async function builtInNames(): Promise<string[]> {
  const names = [...SINGLES.keys()];
  for (const [family, module] of FAMILIES) {
    const members: object = (await import(urlOf(module).href)).default;
    names.push(...Object.keys(members).map((member) => `${family}/${member}`));
  }
  return names;
}
