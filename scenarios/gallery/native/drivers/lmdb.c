#include <lmdb.h>
#include "serve.h"

static MDB_env *env;
static MDB_txn *txn;
static MDB_dbi dbi;

static void check(int code) {
  if (code) fail(mdb_strerror(code));
}

static void begin(unsigned flags) {
  check(mdb_txn_begin(env, NULL, flags, &txn));
  check(mdb_dbi_open(txn, NULL, 0, &dbi));
}

static void open_store(const char *variant) {
  check(mdb_env_create(&env));
  check(mdb_env_set_mapsize(env, 1 << 20));
  unsigned flags = (strstr(variant, "writemap") ? MDB_WRITEMAP : 0) | (strstr(variant, "nosync") ? MDB_NOSYNC : 0);
  check(mdb_env_open(env, ".", flags, 0644));
}

static void put(char *key, char *value, size_t size) {
  begin(0);
  check(mdb_put(txn, dbi, &(MDB_val){strlen(key), key}, &(MDB_val){size, value}, 0));
  check(mdb_txn_commit(txn));
}

static void list(void) {
  MDB_cursor *cursor;
  MDB_val key, value;
  int code;
  begin(MDB_RDONLY);
  check(mdb_cursor_open(txn, dbi, &cursor));
  while (!(code = mdb_cursor_get(cursor, &key, &value, MDB_NEXT))) found(key.mv_data, key.mv_size, value.mv_data, value.mv_size);
  if (code != MDB_NOTFOUND) check(code);
  mdb_cursor_close(cursor);
  mdb_txn_abort(txn);
}

static void close_store(void) { mdb_env_close(env); }
