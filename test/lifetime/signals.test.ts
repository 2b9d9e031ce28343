import { EventEmitter } from 'node:events';
import { runInThisContext } from 'node:vm';
import { expect, test } from 'vitest';
import { signalsHandledBy } from '../../simulator/process/signals.ts';

const BOTH = ['SIGTERM', 'SIGINT'];

test.for([
  ['() => {}', ['SIGTERM']],
  ['async function stop() {}', ['SIGTERM']],
  ['signal => String(signal)', BOTH],
  ['(...args) => args', BOTH],
  ['(signal = String()) => signal', BOTH],
  ['function () { return arguments[0] }', BOTH],
  ['((...args) => args).bind(null)', BOTH],
] as const)('with the one listener %s, these signals are tried: %s', ([source, tried]) => {
  const listener = runInThisContext(`(${source})`);
  expect(signalsHandledBy(new EventEmitter().on('SIGTERM', listener).on('SIGINT', listener))).toEqual(tried);
});
