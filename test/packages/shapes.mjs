// The two shapes of package, as scenarios.

// Each text is longer than a page, since real filesystems tear a write, or cut it short, only between pages.
const operations = [
  { key: 'a', text: 'first '.repeat(700) },
  { key: 'a', text: 'second '.repeat(700) },
];
const racing = [
  { key: 'a', text: 'short' },
  { key: 'b', text: 'somewhat longer' },
];

/** A package that saves one whole document. */
export const writer = ({ save, load }) => ({
  setup: ({ dir }) => save(`${dir}/data.json`, { text: 'old' }),
  open: ({ dir }) => `${dir}/data.json`,
  operations,
  apply: (file, document) => save(file, document),
  read: (file) => load(file),
  model: { initial: { text: 'old' }, step: (_, document) => document },
});

/** A package that keeps texts by key. */
export const store = ({ open, set, get }) => ({
  setup: async ({ dir }) => set(await open(dir), 'old', 'old'),
  open: ({ dir }) => open(dir),
  operations,
  apply: (db, { key, text }) => set(db, key, text),
  async read(db) {
    const texts = {};
    for (const key of ['old', 'a', 'b']) texts[key] = (await get(db, key)) ?? null;
    return texts;
  },
  model: { initial: { old: 'old', a: null, b: null }, step: (texts, { key, text }) => ({ ...texts, [key]: text }) },
});

/** Of two documents either may win. Two keys must both stay. */
export const inTwoProcesses = (scenario) => ({ ...scenario, processes: 2, operations: racing });

/** Whether a state of either shape at worst lacks recent saves: no text is damaged, and no untouched key is gone. */
export function isIntact(state) {
  const isWhole = (text) => text === 'old' || [...operations, ...racing].some((operation) => operation.text === text);
  if ('text' in state) return isWhole(state.text);
  return state.old === 'old' && [state.a, state.b].every((text) => text === null || isWhole(text));
}
