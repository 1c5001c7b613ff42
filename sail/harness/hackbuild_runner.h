/* The runner's window on the world: it reads the file `input` and writes the file `trace`.
   Both are sequences of 64-bit little-endian cells. */

static uint64_t *runner_cells;
static FILE *runner_trace;

__attribute__((constructor)) static void runner_open(void) {
  /* hackbuild sends a byte once it has seen to it that this process cannot outlive it. */
  if (getchar() == EOF) exit(2);
  FILE *input = fopen("input", "rb");
  long size = input && !fseek(input, 0, SEEK_END) ? ftell(input) : -1;
  runner_cells = size > 0 ? malloc(size) : NULL;
  runner_trace = fopen("trace", "wb");
  if (!runner_cells || !runner_trace || fseek(input, 0, SEEK_SET) || !fread(runner_cells, size, 1, input)) {
    perror("runner");
    exit(2);
  }
  /* Sail's runtime writes the record a character at a time. */
  setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
}

static inline unit runner_flush(unit ignored) {
  if (fflush(runner_trace) || ferror(runner_trace)) {
    perror("runner");
    exit(2);
  }
  return UNIT;
}

static inline unit runner_emit(uint64_t cell) {
  unsigned char bytes[8];
  for (int i = 0; i < 8; i++) bytes[i] = cell >> 8 * i;
  fwrite(bytes, 8, 1, runner_trace);
  return UNIT;
}

static inline uint64_t runner_cell(uint64_t at) {
  const unsigned char *bytes = (const unsigned char *)(runner_cells + at);
  uint64_t cell = 0;
  for (int i = 0; i < 8; i++) cell |= (uint64_t)bytes[i] << 8 * i;
  return cell;
}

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
