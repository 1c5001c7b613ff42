/* The runner's window on the world: it reads the file `input` and writes the file `trace`.
   Both are sequences of 64-bit cells, in the byte order of the machine. */

#include <string.h>
#include <unistd.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#else
#include <sys/wait.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

static uint64_t *runner_cells;
static FILE *runner_trace;
/* Whether the built-in runner is to take its inputs from a pipe instead. */
static bool runner_forks;

static void runner_open(void) {
  FILE *input = fopen("input", "rb");
  long size = input && !fseek(input, 0, SEEK_END) ? ftell(input) : -1;
  runner_cells = size > 0 ? malloc(size) : NULL;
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

/* From the first call on, what is emitted goes to standard output, and what the model prints goes nowhere. */
static unit runner_go_live(unit ignored) {
  static int is_live;
  if (is_live) return UNIT;
  is_live = 1;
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

static inline unit runner_initialise(unit ignored) {
  model_fini();
  model_init();
  return UNIT;
}

#define runner_int(cell) ((int64_t)(cell))

static inline void runner_text(sail_string *text, uint64_t at) {
  uint64_t size = runner_cell(at);
  *text = realloc(*text, size + 1);
  for (uint64_t i = 0; i < size; i++) (*text)[i] = runner_cell(at + 1 + i);
  (*text)[size] = 0;
}
