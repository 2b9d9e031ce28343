// Idioms that are respelled before a module is compiled. Each keeps its meaning and its lines.

/** How CommonJS hides an `import()` from its compiler. Node would load that module only once. */
const HIDDEN_IMPORTS: readonly [RegExp, string][] = [
  [
    /(?:new\s+)?(?<![\w.$])Function\(\s*(['"`])(\w+)\1\s*,\s*(['"`])return import\(\2\);?\3\s*,?\s*\)/g,
    '(($2) => import($2))',
  ],
  [/(?:new\s+)?(?<![\w.$])Function\(\s*(['"`])return (import\((['"])[\w@/.:-]+\3\));?\1\s*\)/g, '(() => $2)'],
  [/(?<![\w.$])eval\(\s*(['"`])(import\((['"])[\w@/.:-]+\3\));?\1\s*\)/g, '$2'],
];

/** signal-exit, which many packages load, checks that the pid is a number. To read it would double the states. */
const PID_TEST = /\btypeof process\.pid(?= [=!]==? ['"]number['"])/g;

export function respelled(code: string): string {
  return withPlainImports(code).replace(PID_TEST, 'typeof (process === globalThis.process ? 0 : process.pid)');
}

function withPlainImports(code: string): string {
  if (!code.includes('import(')) return code;
  let plain = code;
  for (const [hidden, shown] of HIDDEN_IMPORTS) {
    plain = plain.replace(hidden, (found) => found.replace(hidden, shown) + found.replaceAll(/[^\n]/g, ''));
  }
  return plain;
}
