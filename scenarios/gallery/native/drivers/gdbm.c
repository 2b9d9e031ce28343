#include <gdbm.h>
#include "serve.h"

static GDBM_FILE db;

static void check(int is_right) {
  if (!is_right) fail(gdbm_strerror(gdbm_errno));
}

static void open_store(const char *variant) {
  db = gdbm_open("db", 0, GDBM_WRCREAT, 0644, NULL);
  check(db != NULL);
}

static void put(char *key, char *value, size_t size) {
  check(gdbm_store(db, (datum){key, strlen(key)}, (datum){value, size}, GDBM_REPLACE) == 0);
  check(gdbm_sync(db) == 0);
}

static void list(void) {
  for (datum key = gdbm_firstkey(db); key.dptr; key = gdbm_nextkey(db, key)) {
    datum value = gdbm_fetch(db, key);
    check(value.dptr != NULL);
    found(key.dptr, key.dsize, value.dptr, value.dsize);
  }
  check(gdbm_errno == GDBM_ITEM_NOT_FOUND);
}

static void close_store(void) { check(gdbm_close(db) == 0); }
