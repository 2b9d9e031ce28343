import os from 'node:os';
import { patch } from './patch.ts';

/** Node's own ask the system, or an environment that a worker thread cannot change. */
export function patchFolders(): void {
  patch(os, 'homedir', ({ layout }, _, original) => (layout.environment && process.env.HOME) || original());
  patch(os, 'tmpdir', ({ layout }, _, original) => (layout.environment && process.env.TMPDIR) || original());
  patch(os, 'userInfo', ({ layout }, args, original) => {
    const user = original(...args) as os.UserInfo<string | Buffer>;
    const home = layout.environment?.HOME;
    return home ? { ...user, homedir: typeof user.homedir === 'string' ? home : Buffer.from(home) } : user;
  });
}
