import type { EventEmitter } from 'node:events';

const NO_PARAMETERS = /^[^(]*\(\s*\)/;

/** The signals to quit that have listeners here. SIGINT is left out only where it can do nothing but what SIGTERM does. */
export function signalsHandledBy(emitter: EventEmitter): string[] {
  const [term, interrupt] = [emitter.listeners('SIGTERM'), emitter.listeners('SIGINT')];
  const isAlike =
    interrupt.length === term.length &&
    interrupt.every((listener, at) => listener === term[at] && ignoresArguments(listener));
  return [...(term.length > 0 ? ['SIGTERM'] : []), ...(interrupt.length > 0 && !isAlike ? ['SIGINT'] : [])];
}

/** A listener is told the signal's name. A bound function shows no source. */
function ignoresArguments(listener: { readonly length: number }): boolean {
  const source = Function.prototype.toString.call(listener);
  return listener.length === 0 && NO_PARAMETERS.test(source) && !/\barguments\b|\[native code\]/.test(source);
}
