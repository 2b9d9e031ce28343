import { setProperty } from './snapshot.ts';

export type Callee = (...args: never[]) => unknown;

/** The path or URL of the code that called this function, looking past Node's own. */
export function callerOf(callee: Callee): string {
  const before = ['prepareStackTrace', 'stackTraceLimit'].map((key) => ({
    key,
    property: Reflect.getOwnPropertyDescriptor(Error, key),
  }));
  const holder: { stack?: NodeJS.CallSite[] } = {};
  setProperty(Error, 'prepareStackTrace', { value: (_: Error, sites: unknown) => sites, configurable: true });
  Error.stackTraceLimit = 3;
  Error.captureStackTrace(holder, callee);
  const sites = holder.stack ?? [];
  for (const { key, property } of before) setProperty(Error, key, property);
  return sites.map((site) => site.getFileName()).find((file) => file && !file.startsWith('node:')) ?? '';
}
