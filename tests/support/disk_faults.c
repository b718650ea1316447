// Preloaded into a command under test, this makes its disk go wrong at a chosen moment.
//
//   FAULT_FOLDER  only files under it count
//   FAULT_AT      the moment, from 1: each write to such a file is one, and so is each rename
//   FAULT         kill: SIGKILL, in a write after half of its bytes
//                 stop: SIGSTOP
//                 full: no write succeeds from then on; brief: only that one fails

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int moments;

static int is_fault(const char* kind) { return strcmp(getenv("FAULT"), kind) == 0; }

/// Counts a moment, and says whether the fault strikes in it.
static int strikes(const char* file) {
  char path[PATH_MAX];
  const char* folder = getenv("FAULT_FOLDER");
  if (realpath(file, path) == NULL || strncmp(path, folder, strlen(folder)) != 0) return 0;
  const int chosen = atoi(getenv("FAULT_AT"));
  ++moments;
  if (moments == chosen && is_fault("stop")) raise(SIGSTOP);
  return is_fault("full") ? moments >= chosen : moments == chosen && !is_fault("stop");
}

ssize_t write(int descriptor, const void* bytes, size_t count) {
  ssize_t (*real)(int, const void*, size_t) = dlsym(RTLD_NEXT, "write");
  char link[64];
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  if (!strikes(link)) return real(descriptor, bytes, count);
  if (real(descriptor, bytes, count / 2) >= 0 && is_fault("kill")) raise(SIGKILL);
  errno = ENOSPC;
  return -1;
}

int rename(const char* from, const char* to) {
  int (*real)(const char*, const char*) = dlsym(RTLD_NEXT, "rename");
  if (is_fault("kill") && strikes(from)) raise(SIGKILL);
  return real(from, to);
}
