// Jest runs a test in a sandbox, whose `require` cannot load ES modules and whose globals are its own. powercut must
// patch the real process, once. So it is loaded outside the sandbox, by Node, and then told of the sandbox's globals.
'use strict';
const vm = require('node:vm');

const realGlobal = vm.runInThisContext('globalThis');
const nodeRequire = realGlobal.process.getBuiltinModule('node:module').createRequire(__filename);

exports.load = (file) => nodeRequire(`../dist/${file}`);

exports.loadPatching = (file) => {
  const loaded = exports.load(file);
  if (globalThis !== realGlobal) exports.load('simulator/process/sandbox.js').adoptSandbox(globalThis);
  return loaded;
};
