// Preloaded into each process of a build. Writes a file into the folder PASSMAP_CAPTURE, named by the time of
// the start, with the program, the working folder, the standard input and the arguments, each ended by a null
// byte. A file with `.status` after that name gets the exit status.
#define _DEFAULT_SOURCE
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char record[PATH_MAX];
static pid_t process;

static void write_link(FILE *file, const char *link) {
  char path[PATH_MAX];
  ssize_t length = readlink(link, path, sizeof path);
  fwrite(path, 1, length < 0 ? 0 : (size_t)length, file);
  fputc(0, file);
}

static void note_end(int status, void *unused) {
  (void)unused;
  char name[PATH_MAX + sizeof ".status"];
  snprintf(name, sizeof name, "%s.status", record);
  FILE *file = getpid() == process ? fopen(name, "we") : NULL;
  if (file) {
    fprintf(file, "%d", status & 255);
    fclose(file);
  }
}

__attribute__((constructor)) static void note_start(int count, char **arguments) {
  int saved = errno;
  const char *folder = getenv("PASSMAP_CAPTURE");
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  process = getpid();
  snprintf(record, sizeof record, "%s/%012lld-%09ld-%d", folder ? folder : "", (long long)now.tv_sec,
           now.tv_nsec, (int)process);
  FILE *file = folder ? fopen(record, "we") : NULL;
  if (file) {
    write_link(file, "/proc/self/exe");
    write_link(file, "/proc/self/cwd");
    // A parallel make gives its jobs a pipe that is closed and empty.
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    write_link(file, poll(&input, 1, 0) == 1 && input.revents == POLLHUP ? "" : "/proc/self/fd/0");
    for (int index = 0; index < count; index++)
      fwrite(arguments[index], 1, strlen(arguments[index]) + 1, file);
    fclose(file);
    on_exit(note_end, NULL);
  }
  errno = saved;
}
