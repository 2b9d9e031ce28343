// After a failed insert, nothing is appended until a compaction has rewritten the file, and its error is not dropped.
import reported from './nedb.mjs';

let mayBeTorn = false;

export default {
  ...reported,
  async apply(db, title) {
    if (mayBeTorn) await db.compactDatafileAsync();
    mayBeTorn = true;
    await reported.apply(db, title);
    mayBeTorn = false;
  },
};
