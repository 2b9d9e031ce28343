// Only a missing file is an empty store. Any other error fails the operation.
import { readFileSync } from 'node:fs';
import { credentials } from './hermes-agent.mjs';

export default credentials((file) => {
  try {
    return JSON.parse(readFileSync(file, 'utf8'));
  } catch (error) {
    if (error.code !== 'ENOENT') throw error;
    return {};
  }
});
