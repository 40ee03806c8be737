// launcher REPORT STDIN CPU_SECONDS WALL_MICROSECONDS OUTPUT [PROGRAM ARGUMENT...]
//
// Runs a program under fixed limits, and writes to REPORT: its process id, how it ended (0 by exit,
// 1 by a signal, 2 out of time), the signal or exit status, its peak size in KiB, and its CPU and wall
// microseconds. Unless OUTPUT is empty, both its streams go to that file. No process
// that the program started outlives it.
// Without a program it does all else, which shows what the launcher itself adds to a count.
#define _DEFAULT_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

static volatile sig_atomic_t running, stopped_by;

static void stop(int number) {
  if (running > 0) {
    stopped_by = number;
    kill(running, SIGKILL);
  }
}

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

static int is_child(int pid) {
  siginfo_t info;
  return pid > 0 && waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// Returns how many there were. Their own children become the launcher's.
static int kill_children(void) {
  siginfo_t info;
  DIR *processes = waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 ? opendir("/proc") : NULL;
  if (!processes)
    return 0;
  int killed = 0;
  for (struct dirent *entry; (entry = readdir(processes));) {
    int pid = atoi(entry->d_name);
    if (is_child(pid) && kill(pid, SIGKILL) == 0) {
      waitpid(pid, NULL, 0);
      killed++;
    }
  }
  closedir(processes);
  return killed;
}

int main(int count, char **arguments) {
  int input = count < 6 ? -1 : open(arguments[2], O_RDONLY);
  if (input < 0 || dup2(input, STDIN_FILENO) < 0 || close(input) < 0)
    return 1;
#ifdef __linux__
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
#endif
  long long start = now();
  pid_t child = fork();
  if (child < 0)
    return 1;
  if (child == 0) {
    limit(RLIMIT_CPU, strtoul(arguments[3], NULL, 10));
    limit(RLIMIT_STACK, 8 << 20);
    limit(RLIMIT_FSIZE, 1 << 30);
    limit(RLIMIT_CORE, 0);
    if (*arguments[5]) {
      int output = open(arguments[5], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
      if (output < 0 || dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0)
        _exit(127);
    }
    if (count > 6) {
      execv(arguments[6], arguments + 6);
      perror(arguments[6]);
    }
    _exit(127);
  }
  running = child;
  signal(SIGALRM, stop);
  signal(SIGTERM, stop);
  long long allowed = atoll(arguments[4]);
  struct itimerval timer = {.it_value = {allowed / 1000000, allowed % 1000000}};
  setitimer(ITIMER_REAL, &timer, NULL);
  int status;
  struct rusage usage;
  for (pid_t ended; (ended = wait4(-1, &status, 0, &usage)) != child;)
    if (ended < 0 && errno != EINTR)
      return 1;
  running = 0;
  long long wall = now() - start;
  while (kill_children() > 0) {
  }
  FILE *report = fopen(arguments[1], "w");
  if (!report)
    return 1;
  fprintf(report, "%d %d %d %ld %lld %lld\n", (int)child, stopped_by == SIGALRM ? 2 : WIFSIGNALED(status),
          WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), usage.ru_maxrss,
          microseconds(usage.ru_utime) + microseconds(usage.ru_stime), wall);
  return fclose(report) != 0;
}
