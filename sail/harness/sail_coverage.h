/* What Sail's C calls under `--c-coverage`. Each place prints a line the first time that it is reached. */
#pragma once
#include <stdio.h>

#define hackbuild_reach(file, line, column, last_line, last_column)                                  \
  do {                                                                                               \
    static char is_reached;                                                                          \
    if (!is_reached) printf("\nR \"%s\", %d, %d, %d, %d\n", file, line, column, last_line, last_column); \
    is_reached = 1;                                                                                  \
  } while (0)

#define sail_function_entry(id, name, ...) hackbuild_reach(__VA_ARGS__)
#define sail_branch_target_taken(id, target, ...) hackbuild_reach(__VA_ARGS__)
#define sail_branch_reached(...) ((void)0)
#define sail_coverage_exit() 0
static void sail_set_coverage_file(const char *ignored) {}
