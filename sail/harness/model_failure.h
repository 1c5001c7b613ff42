/* Goes before the C of a driver or a runner. When the model fails, the run still writes its record. */
#include <signal.h>
#include <string.h>
#include <unistd.h>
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

/* The optimiser keeps A, D and PC in the processor's registers, where a signal handler cannot find them. */
#define hackbuild_store_registers() __asm__ volatile("" ::: "memory")

static uint64_t hackbuild_own_c_calls;
#define hackbuild_before_own_c() hackbuild_own_c_calls++; hackbuild_store_registers()

#define HACKBUILD_SIGNAL(name) {name, #name}
static const struct { int number; const char *name; } hackbuild_signals[] = {
  HACKBUILD_SIGNAL(SIGABRT), HACKBUILD_SIGNAL(SIGFPE), HACKBUILD_SIGNAL(SIGILL), HACKBUILD_SIGNAL(SIGSEGV),
#ifndef _WIN32
  HACKBUILD_SIGNAL(SIGALRM), HACKBUILD_SIGNAL(SIGBUS), HACKBUILD_SIGNAL(SIGHUP), HACKBUILD_SIGNAL(SIGINT),
  HACKBUILD_SIGNAL(SIGPIPE), HACKBUILD_SIGNAL(SIGQUIT), HACKBUILD_SIGNAL(SIGSYS), HACKBUILD_SIGNAL(SIGTERM),
  HACKBUILD_SIGNAL(SIGTRAP), HACKBUILD_SIGNAL(SIGUSR1), HACKBUILD_SIGNAL(SIGUSR2), HACKBUILD_SIGNAL(SIGVTALRM),
#endif
  {0, NULL},
};

/* Writing the record is not safe in a handler. If it fails, the process dies of a signal, as it would have anyway. */
static void hackbuild_on_signal(int number) {
  const char *name = "";
  for (int i = 0; hackbuild_signals[i].name; i++) {
    signal(hackbuild_signals[i].number, SIG_DFL);
    if (hackbuild_signals[i].number == number) name = hackbuild_signals[i].name;
  }
  hackbuild_stop("hackbuild-signal ", name);
}

#ifdef _WIN32
__attribute__((constructor)) static void hackbuild_catch_signals(void) {
  for (int i = 0; hackbuild_signals[i].name; i++) signal(hackbuild_signals[i].number, hackbuild_on_signal);
}
#else
/* A signal from a terminal or from another process is not the model's failure, and has its usual effect. */
static void hackbuild_on_signal_from(int number, siginfo_t *origin, void *context) {
  bool is_of_terminal = number == SIGINT || number == SIGQUIT || number == SIGHUP;
  bool is_sent = origin->si_code == SI_USER || is_of_terminal;
  if (!is_sent || origin->si_pid == getpid()) hackbuild_on_signal(number);
  signal(number, SIG_DFL);
  raise(number);
}

__attribute__((constructor)) static void hackbuild_catch_signals(void) {
  /* The handler has a stack of its own, because the fault may be that the model's stack is full. */
  stack_t stack = {.ss_sp = malloc(1 << 18), .ss_size = 1 << 18};
  sigaltstack(&stack, NULL);
  struct sigaction action = {.sa_flags = SA_SIGINFO | SA_ONSTACK}, inherited;
  action.sa_sigaction = hackbuild_on_signal_from;
  for (int i = 0; hackbuild_signals[i].name; i++) {
    sigaction(hackbuild_signals[i].number, &action, &inherited);
    if (inherited.sa_handler == SIG_IGN) signal(hackbuild_signals[i].number, SIG_IGN);
  }
}
#endif

/* The assertion with this message is the driver's own, and comes after the record. */
static inline unit hackbuild_assert(bool holds, const_sail_string message) {
  if (holds) return UNIT;
  if (strcmp(message, "the program did not pass")) hackbuild_stop("Assertion failed: ", message);
  return sail_assert(false, message);
}

#define sail_assert hackbuild_assert
#define sail_match_failure(function) hackbuild_stop("Pattern match failure in ", function)
#define hackbuild_after_main() if (have_exception) hackbuild_stop("Exiting due to uncaught exception: ", *throw_location)
