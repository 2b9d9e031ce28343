// https://github.com/NousResearch/hermes-agent/issues/75206, on a program of our own.
// Any failure to read counts as an empty store, so the save that follows wipes every credential.
import { readFileSync, writeFileSync } from 'node:fs';
import { replaceSync } from './durable.mjs';

export const credentials = (load) => ({
  faults: ['eio:call=open:code=EMFILE'],
  setup: ({ dir }) => writeFileSync(`${dir}/auth.json`, '{ "mail": "secret" }'),
  open: ({ dir }) => `${dir}/auth.json`,
  operations: ['chat', 'search'],
  apply: (file, provider) => replaceSync(file, JSON.stringify({ ...load(file), [provider]: 'token' })),
  read: load,
});

export default credentials((file) => {
  try {
    return JSON.parse(readFileSync(file, 'utf8'));
  } catch {
    return {};
  }
});
