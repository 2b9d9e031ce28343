// What a module's text shows of its reach beyond itself. Each test errs toward yes, which costs only time.

const OWNER = String.raw`\b(process|env|\w*fs\w*|promises)`;
const INTRUSION = new RegExp(
  [
    String.raw`\bglobal(This)?\b|\bloadEnvFile\b|\b(Object\.(assign|defineProp)|Reflect\.|mock\.)`,
    String.raw`${OWNER}(\s*\))?(\.\w+(\s*\))?)*\s*(\[|(?<=\.\w+\s*)(\?\?|\|\||\+)?=[^=>])`,
    String.raw`\bdelete[\s(]+${OWNER}`,
    // Under another name, anything may be done to it.
    String.raw`=\s*process(\.env)?\b(?!\.)`,
  ].join('|'),
  'i',
);

/** Whether it may change `globalThis`, `process` or `node:fs`. Undoing that costs more than a small boot. */
export function isIntrusive(code: string): boolean {
  return INTRUSION.test(code);
}

/** The globals that it makes unless they exist, as a singleton is kept. */
export function singletonsOf(code: string): string[] {
  if (!code.includes('global')) return [];
  const found = code.matchAll(/\bglobal\w*\s*\)?\.(\w+)\s*(?:\?\?|\|\|)?=(?!=)/g);
  return [...new Set(Array.from(found, ([, name = '']) => name))];
}
