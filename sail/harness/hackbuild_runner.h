/* The runner's window on the world: it reads the file `input` and writes the file `trace`.
   Both are sequences of 64-bit cells, in the byte order of the machine. */

#include <string.h>
#include <unistd.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#else
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

static uint64_t *runner_cells;
static size_t runner_input_bytes;
static FILE *runner_trace;
/* Whether the built-in runner is to take its inputs from a pipe instead. */
static bool runner_forks;

static void runner_open(void) {
  FILE *input = fopen("input", "rb");
  long size = input && !fseek(input, 0, SEEK_END) ? ftell(input) : -1;
  runner_cells = size > 0 ? malloc(size) : NULL;
  runner_input_bytes = size;
  runner_trace = fopen("trace", "wb");
  if (!runner_cells || !runner_trace || fseek(input, 0, SEEK_SET) || !fread(runner_cells, size, 1, input)) {
    perror("runner");
    exit(2);
  }
}

__attribute__((constructor)) static void runner_start(void) {
  /* hackbuild sends a byte once it has seen to it that this process cannot outlive it. */
  int first = getchar();
  if (first == EOF) exit(2);
  runner_forks = first == 'f';
  if (!runner_forks) runner_open();
#ifdef __GLIBC__
  /* Starting afresh frees the model's memory and takes it again. It should not go back to the system in between. */
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
  /* Sail's runtime writes the record a character at a time. */
  setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
}

static uint64_t runner_pending[4096];
static size_t runner_pending_count;

static unit runner_flush(unit ignored) {
  fwrite(runner_pending, 8, runner_pending_count, runner_trace);
  runner_pending_count = 0;
  if (fflush(runner_trace) || ferror(runner_trace)) {
    perror("runner");
    exit(2);
  }
  return UNIT;
}

static inline unit runner_emit(uint64_t cell) {
  runner_pending[runner_pending_count++] = cell;
  return runner_pending_count == 4096 ? runner_flush(UNIT) : UNIT;
}

#define runner_cell(at) (runner_cells[at])

/* The runner keeps its notes in its input, where they outlast the model's initialisation. */
static inline unit runner_put(uint64_t at, uint64_t cell) {
  runner_cells[at] = cell;
  return UNIT;
}

/* What is at each ROM address. These are not the machine's, and starting it afresh need not pay for them. */
static unsigned char runner_slots[32768];
#define runner_slot(at) (runner_slots[at])
#define runner_set_slot(at, slot) (runner_slots[at] = (slot), UNIT)
#define runner_clear_slots(ignored) (memset(runner_slots, 0, sizeof runner_slots), UNIT)

static unsigned char runner_marks[32768];
#define runner_is_marked(at) (runner_marks[at])
#define runner_mark(at) (runner_marks[at] = 1, UNIT)
#define runner_clear_marks(ignored) (memset(runner_marks, 0, sizeof runner_marks), UNIT)

/* The last visit to each ROM address, for idle.sail. Only visits of the present generation count. */
static struct { uint64_t generation, step, a, d; } runner_visits[32768];
static uint64_t runner_generation;
#define runner_forget_visits(ignored) (runner_generation++, UNIT)
#define runner_was_visited(at) (runner_visits[at].generation == runner_generation)
#define runner_visit_step(at) (runner_visits[at].step)
#define runner_visit_a(at) (runner_visits[at].a)
#define runner_visit_d(at) (runner_visits[at].d)

static inline unit runner_note_visit(uint64_t at, uint64_t step, uint64_t a, uint64_t d) {
  runner_visits[at].generation = runner_generation;
  runner_visits[at].step = step;
  runner_visits[at].a = a;
  runner_visits[at].d = d;
  return UNIT;
}

/* hackbuild appends these two to the generated C. Each call of the model's own C adds to the count. */
static unit runner_save_state(unit);
static bool runner_is_in_saved_state(unit);
static uint64_t hackbuild_own_c_calls;

/* From the first call on, what is emitted goes to standard output, and what the model prints goes nowhere. */
static bool runner_has_gone_live;
static unit runner_go_live(unit ignored) {
  if (runner_has_gone_live) return UNIT;
  runner_has_gone_live = true;
#ifdef _WIN32
  _setmode(0, _O_BINARY);
  _setmode(1, _O_BINARY);
  const char *nowhere = "NUL";
#else
  const char *nowhere = "/dev/null";
#endif
  runner_trace = fdopen(dup(1), "wb");
  if (!runner_trace || !freopen(nowhere, "w", stdout)) _exit(2);
  return UNIT;
}

/* No command is sent before the last has its answer, so a copy of the process never inherits a part of one. */
static unit runner_receive(uint64_t at) {
  uint64_t count;
  if (fread(&count, 8, 1, stdin) != 1 || fread(runner_cells + at, 8, count, stdin) != count) _exit(0);
  return UNIT;
}

/* Returns 0 if no copy can be made. */
static uint64_t runner_keep(unit ignored) {
#ifdef _WIN32
  return 0;
#else
  int status;
  pid_t copy = fork();
  if (copy > 0 && (waitpid(copy, &status, 0) != copy || status != 0)) _exit(2);
  return copy >= 0;
#endif
}

#define runner_leave(ignored) (_exit(0), UNIT)

/* Sail generates these two, and calls them itself before and after `main`. */
void model_init(void), model_fini(void);

#ifdef HACKBUILD_OWN_C
/* The model's C may have variables, which `model_init` does not reset. So all variables between two marker files are
   copied before the model first starts, and copied back when it starts again. Each marker has an address in each kind
   of section that holds variables. */
#define RUNNER_SECTIONS 3
extern char *const hackbuild_first[RUNNER_SECTIONS], *const hackbuild_last[RUNNER_SECTIONS];
static char *runner_first_values;

static size_t runner_section_bytes(int section) {
  return (uintptr_t)hackbuild_last[section] - (uintptr_t)hackbuild_first[section];
}

static bool runner_is_in_section(int section, const void *variable) {
  uintptr_t address = (uintptr_t)variable;
  return (uintptr_t)hackbuild_first[section] < address && address < (uintptr_t)hackbuild_last[section];
}

static void runner_save_variables(void) {
  static volatile char initialised = 1;
  if (runner_first_values) return;
  if (!runner_is_in_section(0, (const void *)&initialised) || !runner_is_in_section(1, runner_slots)) {
    fputs("runner: the linker has reordered the variables of the model's C, so they cannot be reset\n", stderr);
    exit(2);
  }
  char *next = runner_first_values = malloc(runner_section_bytes(0) + runner_section_bytes(1) + runner_section_bytes(2));
  if (!next) {
    perror("runner");
    exit(2);
  }
  __asm__ volatile("" ::: "memory");
  for (int section = 0; section < RUNNER_SECTIONS; section++) {
    memcpy(next, hackbuild_first[section], runner_section_bytes(section));
    next += runner_section_bytes(section);
  }
}

/* This is the first call in `model_init`. */
#define setup_rts() (runner_save_variables(), setup_rts())

static void runner_restore_variables(void) {
  /* These belong to the runner, and outlast the model. */
  unsigned char marks[sizeof runner_marks];
  memcpy(marks, runner_marks, sizeof marks);
  FILE *trace = runner_trace;
  bool has_gone_live = runner_has_gone_live;
  runner_flush(UNIT);

  const char *next = runner_first_values;
  for (int section = 0; section < RUNNER_SECTIONS; section++) {
    memcpy(hackbuild_first[section], next, runner_section_bytes(section));
    next += runner_section_bytes(section);
  }
  __asm__ volatile("" ::: "memory");
  srand(1);

  memcpy(runner_marks, marks, sizeof marks);
  runner_trace = trace;
  runner_has_gone_live = has_gone_live;
}
#else
#define runner_restore_variables() ((void)0)
#endif

static inline unit runner_initialise(unit ignored) {
  model_fini();
  runner_restore_variables();
  model_init();
  return UNIT;
}

#if defined HACKBUILD_OWN_C && !defined _WIN32
/* A case may have a million runs, so the memory and the files that the model's C takes in one run must not pile up.
   Each run is therefore made by a fork. The forks share the input, and a flag after it that says the run has ended. */
static volatile uint64_t *runner_run_has_ended;

static bool runner_begin_run(unit ignored) {
  if (!runner_run_has_ended) {
    uint64_t *shared = mmap(NULL, runner_input_bytes + 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    if (shared == MAP_FAILED) {
      perror("runner");
      exit(2);
    }
    runner_cells = memcpy(shared, runner_cells, runner_input_bytes);
    runner_run_has_ended = shared + runner_input_bytes / 8;
    fflush(NULL);
  }
  *runner_run_has_ended = 0;
  int status;
  pid_t copy = fork();
  if (copy == 0) return true;
  if (copy < 0 || waitpid(copy, &status, 0) != copy) {
    perror("runner");
    exit(2);
  }
  if (*runner_run_has_ended) return false;
  /* End as the fork did, so that hackbuild learns how that was. */
  if (WIFSIGNALED(status)) {
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
  }
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 2);
}

static unit runner_end_run(unit ignored) {
  runner_flush(UNIT);
  fflush(NULL);
  *runner_run_has_ended = 1;
  _exit(0);
}
#else
#define runner_begin_run(ignored) (runner_initialise(UNIT), true)
#define runner_end_run(ignored) UNIT
#endif

#define runner_int(cell) ((int64_t)(cell))

static inline void runner_text(sail_string *text, uint64_t at) {
  uint64_t size = runner_cell(at);
  *text = realloc(*text, size + 1);
  for (uint64_t i = 0; i < size; i++) (*text)[i] = runner_cell(at + 1 + i);
  (*text)[size] = 0;
}
