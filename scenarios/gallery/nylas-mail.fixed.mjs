// The file is flushed before the rename, and the directory after it. Neither a profile nor a symptom narrows this check.
import { replace } from './durable.mjs';
import reported, { config } from './nylas-mail.mjs';

export default {
  ...reported,
  fs: 'posix',
  symptom: undefined,
  apply: (file, accounts) => replace(file, config(accounts)),
};
