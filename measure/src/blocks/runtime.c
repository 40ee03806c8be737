// Linked after the objects whose blocks count themselves. Their counters lie in one section, which is mapped
// to a file, so the counts outlast `_exit` and threads that are still running. Each counter is addressed
// through %gs, by which every thread after the first gets a copy of its own, further on in that file.
//
// It makes system calls itself, since the program may have its own `open` or `mmap`.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// The section then begins and ends on a page, and is never empty.
__asm__(".pushsection passmap_counts, \"awR\", @nobits\n.balign 4096\n.zero 4096\n.popsection");
extern char __start_passmap_counts[], __stop_passmap_counts[];
#define FIRST __start_passmap_counts
#define SIZE (__stop_passmap_counts - FIRST)

enum { MOST_THREADS = 1 << 14 };

typedef void *Routine(void *);
typedef int Create(pthread_t *, const pthread_attr_t *, Routine *, void *);

struct start {
  Routine *routine;
  void *argument;
};

static const char NAME[] = "/../counts";
static char path[PATH_MAX + sizeof NAME];
static struct {
  long address, owner;
} copies[MOST_THREADS];
static int copy_count, is_forked;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// Without the file there is no count, which is better than a wrong one.
static void require(int condition) {
  if (!condition)
    syscall(SYS_unlink, path);
}

// Returns -1 if it fails.
static long map_copy(long index, char *place) {
  long file = syscall(SYS_open, path, O_RDWR | (place ? O_CREAT | O_TRUNC : 0), 0600L), address = -1;
  if (file >= 0 && syscall(SYS_ftruncate, file, (index + 1) * SIZE) == 0)
    address = syscall(SYS_mmap, place, SIZE, (long)(PROT_READ | PROT_WRITE),
                      (long)(MAP_SHARED | (place ? MAP_FIXED : 0)), file, index * SIZE);
  syscall(SYS_close, file);
  return address;
}

// A child is not counted, as under Cachegrind.
static void leave_file(void) {
  is_forked = 1;
  syscall(SYS_mmap, FIRST, SIZE, (long)(PROT_READ | PROT_WRITE),
          (long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED), -1L, 0L);
  syscall(SYS_arch_prctl, ARCH_SET_GS, 0L);
}

static void begin_counting(void) {
  long length = syscall(SYS_getcwd, path, (long)PATH_MAX) - 1;
  for (size_t index = 0; length >= 0 && index < sizeof NAME; index++)
    ((volatile char *)path)[length + index] = NAME[index];
  require(map_copy(0, FIRST) != -1 && pthread_atfork(NULL, NULL, leave_file) == 0);
}

__attribute__((used,
               section(".preinit_array"))) static void (*const before_constructors)(void) = begin_counting;

// Takes over the copy of a thread that has ended, or else adds one.
static void take_copy(void) {
  pthread_mutex_lock(&lock);
  int index = 0;
  while (index < copy_count && syscall(SYS_tgkill, syscall(SYS_getpid), copies[index].owner, 0L) == 0)
    index++;
  if (index == copy_count && copy_count < MOST_THREADS)
    copies[copy_count++].address = map_copy(index + 1, NULL);
  require(index < copy_count && copies[index].address != -1 &&
          syscall(SYS_arch_prctl, ARCH_SET_GS, copies[index].address - (long)FIRST) == 0);
  if (index < copy_count)
    copies[index].owner = syscall(SYS_gettid);
  pthread_mutex_unlock(&lock);
}

static void *begin_thread(void *given) {
  if (!is_forked)
    take_copy();
  struct start start = *(struct start *)given;
  free(given);
  errno = 0;
  return start.routine(start.argument);
}

static int create_through(Create *create, pthread_t *thread, const pthread_attr_t *attributes,
                          struct start start) {
  struct start *kept = malloc(sizeof start);
  if (!kept)
    return EAGAIN;
  *kept = start;
  int error = create(thread, attributes, begin_thread, kept);
  if (error)
    free(kept);
  return error;
}

#ifdef DYNAMIC
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, Routine *routine, void *argument) {
  Create *create = (Create *)dlsym(RTLD_NEXT, "pthread_create");
  return create_through(create, thread, attributes, (struct start){routine, argument});
}
#else
Create __real_pthread_create;
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, Routine *routine,
                          void *argument) {
  return create_through(__real_pthread_create, thread, attributes, (struct start){routine, argument});
}
#endif
