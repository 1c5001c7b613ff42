/* Goes before the C of a driver or a runner. When the model fails, the run still writes its record. */
#include <string.h>
#include "sail.h"
#include "sail_failure.h"

unit zdriver_begin_record(const_sail_string);
extern bool have_exception;

__attribute__((noreturn, noinline, cold)) static void hackbuild_stop(const char *failure, const char *subject) {
  fprintf(stderr, "\n%s%s\n", failure, subject);
  have_exception = false;
  zdriver_begin_record("stop model");
  fputs("hackbuild-record end\n", stderr);
  exit(2);
}

/* The assertion with this message is the driver's own, and comes after the record. */
static inline unit hackbuild_assert(bool holds, const_sail_string message) {
  if (holds) return UNIT;
  if (strcmp(message, "the program did not pass")) hackbuild_stop("Assertion failed: ", message);
  return sail_assert(false, message);
}

#define sail_assert hackbuild_assert
#define sail_match_failure(function) hackbuild_stop("Pattern match failure in ", function)
#define hackbuild_after_main() if (have_exception) hackbuild_stop("Exiting due to uncaught exception: ", *throw_location)
