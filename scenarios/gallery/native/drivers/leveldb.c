#include <leveldb/c.h>
#include "serve.h"

static leveldb_t *db;
static char *error;

static void open_store(const char *variant) {
  leveldb_options_t *options = leveldb_options_create();
  leveldb_options_set_create_if_missing(options, 1);
  leveldb_options_set_write_buffer_size(options, 64 * 1024);
  db = leveldb_open(options, ".", &error);
  if (error) fail(error);
}

static void put(char *key, char *value, size_t size) {
  leveldb_writeoptions_t *options = leveldb_writeoptions_create();
  leveldb_writeoptions_set_sync(options, 1);
  leveldb_put(db, options, key, strlen(key), value, size, &error);
  if (error) fail(error);
}

static void list(void) {
  leveldb_iterator_t *entry = leveldb_create_iterator(db, leveldb_readoptions_create());
  for (leveldb_iter_seek_to_first(entry); leveldb_iter_valid(entry); leveldb_iter_next(entry)) {
    size_t key_size, size;
    const char *key = leveldb_iter_key(entry, &key_size), *value = leveldb_iter_value(entry, &size);
    found(key, key_size, value, size);
  }
  leveldb_iter_get_error(entry, &error);
  if (error) fail(error);
  leveldb_iter_destroy(entry);
}

static void close_store(void) { leveldb_close(db); }
