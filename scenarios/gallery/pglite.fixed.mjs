// The database is made under another name and renamed when whole, so `data` is either complete or absent.
import { existsSync, renameSync, rmSync } from 'node:fs';
import { PGlite } from '@electric-sql/pglite';
import reported from './pglite.mjs';

export default {
  ...reported,
  async open({ dir }) {
    if (!existsSync(`${dir}/data`)) {
      rmSync(`${dir}/data.new`, { recursive: true, force: true });
      await (await PGlite.create(`${dir}/data.new`)).close();
      renameSync(`${dir}/data.new`, `${dir}/data`);
    }
    return reported.open({ dir });
  },
};
