// A ledger of checksummed records. `add N` appends one without a flush, and `show` prints the valid prefix.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { RECORD = 1024, MOST = 64 };
static unsigned char ledger[MOST][RECORD];

static int is_whole(const unsigned char *record) {
  for (int at = 1; at < RECORD; at++) {
    if (record[at] != (unsigned char)(record[0] + at)) return 0;
  }
  return 1;
}

int main(int argc, char **argv) {
  int fd = open("ledger", O_RDWR | O_CREAT, 0644), count = 0;
  long size = read(fd, ledger, sizeof ledger);
  while ((count + 1) * RECORD <= size && is_whole(ledger[count])) count++;
  if (argc == 2) {
    for (int place = 0; place < count; place++) printf("%d\n", ledger[place][0]);
    return 0;
  }
  for (int at = 0; at < RECORD; at++) ledger[count][at] = atoi(argv[2]) + at;
  return ftruncate(fd, count * RECORD) != 0 || pwrite(fd, ledger[count], RECORD, count * RECORD) != RECORD;
}
