/* The built-in runner as a fork server; `crates/engine/src/exec/forks.rs` is the other end. The model has been initialised, and each
   input runs in a new copy of this process, so no run sees what another did.

   A request is a size in bytes, then an input. The answer is the exit status and three sizes, then what the copy wrote:
   its standard output, its standard error and its trace. Each number has 64 bits. */

#ifdef _WIN32
#define process_arguments(count, arguments) 0
#define leave exit
#else
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* Sail's `main` calls this between the model's initialisation and the run. */
#define process_arguments(count, arguments) (runner_forks ? serve_forks() : 0)

static bool runner_forks;
static uint64_t *runner_cells;
static FILE *runner_trace;
static char *written[3];
static size_t written_sizes[3];
unit zmain(unit);

__attribute__((noreturn)) static void leave(int status) {
  if (!runner_forks) exit(status);
  if (fflush(printed) || fflush(recorded) || fflush(runner_trace)) _exit(2);
  uint64_t head[] = {status, written_sizes[0], written_sizes[1], written_sizes[2]};
  fwrite(head, sizeof head, 1, stdout);
  for (int stream = 0; stream < 3; stream++) fwrite(written[stream], 1, written_sizes[stream], stdout);
  _exit(fflush(stdout) ? 2 : 0);
}

__attribute__((noreturn)) static int serve_forks(void) {
  printed = allocated(open_memstream(&written[0], &written_sizes[0]));
  recorded = allocated(open_memstream(&written[1], &written_sizes[1]));
  runner_trace = allocated(open_memstream(&written[2], &written_sizes[2]));
  for (uint64_t size; fread(&size, sizeof size, 1, stdin) == 1;) {
    runner_cells = allocated(realloc(runner_cells, size));
    if (fread(runner_cells, size, 1, stdin) != 1) break;
    int status;
    pid_t copy = fork();
    if (copy == 0) {
      zmain(UNIT);
      leave(0);
    }
    if (copy < 0 || waitpid(copy, &status, 0) != copy) {
      perror("runner");
      _exit(2);
    }
    /* If the copy gave no answer, this process ends too, and by the same signal, so that hackbuild sees the cause. */
    if (WIFSIGNALED(status)) raise(WTERMSIG(status));
    if (status != 0) _exit(2);
  }
  _exit(0);
}
#endif
