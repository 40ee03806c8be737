// launcher REPORT STDIN CPU_SECONDS [PROGRAM ARGUMENT...]
//
// Runs a program under fixed limits, and writes to REPORT: its process id, whether a signal ended
// it, the signal or exit status, its peak size in KiB, and its CPU and wall microseconds.
// Without a program it does all else, which shows what the launcher itself adds to a count.
#define _DEFAULT_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void limit(int resource, rlim_t value) {
  struct rlimit limits;
  if (getrlimit(resource, &limits) == 0) {
    limits.rlim_cur = value < limits.rlim_max ? value : limits.rlim_max;
    setrlimit(resource, &limits);
  }
}

static long long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000LL + time.tv_nsec / 1000;
}

static long long microseconds(struct timeval time) { return time.tv_sec * 1000000LL + time.tv_usec; }

int main(int count, char **arguments) {
  int input = count < 4 ? -1 : open(arguments[2], O_RDONLY);
  if (input < 0 || dup2(input, STDIN_FILENO) < 0 || close(input) < 0)
    return 1;
  long long start = now();
  pid_t child = fork();
  if (child == 0) {
    limit(RLIMIT_CPU, strtoul(arguments[3], NULL, 10));
    limit(RLIMIT_STACK, 8 << 20);
    limit(RLIMIT_FSIZE, 1 << 30);
    limit(RLIMIT_CORE, 0);
    if (count > 4) {
      execv(arguments[4], arguments + 4);
      perror(arguments[4]);
    }
    _exit(127);
  }
  int status;
  struct rusage usage;
  if (child < 0 || wait4(child, &status, 0, &usage) < 0)
    return 1;
  long long wall = now() - start;
  FILE *report = fopen(arguments[1], "w");
  if (!report)
    return 1;
  fprintf(report, "%d %d %d %ld %lld %lld\n", (int)child, WIFSIGNALED(status),
          WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), usage.ru_maxrss,
          microseconds(usage.ru_utime) + microseconds(usage.ru_stime), wall);
  return fclose(report) != 0;
}
