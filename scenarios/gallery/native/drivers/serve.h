// The line protocol of the drivers: `put KEY SIZE` stores that many bytes, and `list` prints each key with its value's
// size and sum. Every request gets one line, which begins with `ok` or `error`.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void open_store(const char *variant);
static void put(char *key, char *value, size_t size);
static void list(void);
static void close_store(void);

static char listing[4096];

static void fail(const char *why) {
  printf("error %s\n", why);
  exit(1);
}

static void found(const char *key, size_t key_size, const char *value, size_t size) {
  unsigned sum = 0;
  for (size_t at = 0; at < size; at++) sum = sum * 31 + (unsigned char)value[at];
  size_t used = strlen(listing);
  snprintf(listing + used, sizeof listing - used, " %.*s:%zu:%x", (int)key_size, key, size, sum);
}

int main(int count, char **words) {
  static char value[1 << 16];
  char line[64], key[32];
  size_t size;
  setvbuf(stdout, NULL, _IOLBF, 0);
  open_store(count > 1 ? words[1] : "");
  puts("ok");
  while (fgets(line, sizeof line, stdin)) {
    listing[0] = 0;
    if (sscanf(line, "put %31s %zu", key, &size) == 2 && size <= sizeof value) {
      for (size_t at = 0; at < size; at++) value[at] = key[0] + at % 7;
      put(key, value, size);
    } else {
      list();
    }
    printf("ok%s\n", listing);
  }
  close_store();
}
