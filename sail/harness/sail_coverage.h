/* What Sail's C calls under `--c-coverage`. Each place prints a line the first time that it is reached. */
#pragma once
#include <stdio.h>
#include <stdlib.h>
#ifndef _WIN32
#include <sys/mman.h>
#endif

/* A flag for each place. They are outside the model's variables, and shared with forks, so they outlast a run. */
#define HACKBUILD_PLACES (1 << 20)
static char *hackbuild_reached;

__attribute__((constructor)) static void hackbuild_start_coverage(void) {
#ifdef _WIN32
  hackbuild_reached = calloc(HACKBUILD_PLACES, 1);
  if (!hackbuild_reached) exit(2);
#else
  hackbuild_reached = mmap(NULL, HACKBUILD_PLACES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
  if (hackbuild_reached == MAP_FAILED) exit(2);
#endif
}

#define hackbuild_reach(file, line, column, last_line, last_column)                                  \
  do {                                                                                               \
    char *is_reached = &hackbuild_reached[__COUNTER__];                                              \
    if (!*is_reached) printf("\nR \"%s\", %d, %d, %d, %d\n", file, line, column, last_line, last_column); \
    *is_reached = 1;                                                                                 \
  } while (0)

#define sail_function_entry(id, name, ...) hackbuild_reach(__VA_ARGS__)
#define sail_branch_target_taken(id, target, ...) hackbuild_reach(__VA_ARGS__)
#define sail_branch_reached(...) ((void)0)
#define sail_coverage_exit() 0
static void sail_set_coverage_file(const char *ignored) {}
