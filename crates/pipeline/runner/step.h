/* The fast path of the CPU's runners. This file does not define what any instruction does: each step is the model's
   own `decode_hack` and `execute`.

   The first time that a ROM address is reached, a handler is chosen for its word. A handler exists for each of
   COMMON_WORDS, and in it the C compiler has worked out ahead what the model's decoder and ALU do with that word. An
   A-instruction shares a handler with the word after it, which halves the number of indirect jumps.

   A burst runs such handlers until it meets a step that has no handler or needs a check. Every such step is left to the
   loops of the Sail harness, which also decide when a run ends. */

enum { NOT_CHOSEN, LEFT_TO_HARNESS, A_ALONE, FIRST_COMMON };

/* The handler of each ROM address. Each common word has two: one for the word alone, and one for an A-instruction
   followed by the word. */
static unsigned char handlers[32768];

/* A change at an address also affects the A-instruction before it. The harness sets the slot whenever it writes ROM. */
#define forget_handler(at) (handlers[at] = handlers[((at) - 1) & 0x7FFF] = NOT_CHOSEN)
#define forget_handlers() memset(handlers, NOT_CHOSEN, sizeof handlers)
#undef runner_set_slot
#undef runner_clear_slots
#undef runner_mark
#undef runner_clear_marks
#define runner_set_slot(at, slot) (forget_handler(at), runner_slots[at] = (slot), UNIT)
#define runner_clear_slots(ignored) (forget_handlers(), memset(runner_slots, 0, sizeof runner_slots), UNIT)
#define runner_mark(at) (forget_handler(at), runner_marks[at] = 1, UNIT)
#define runner_clear_marks(ignored) (forget_handlers(), memset(runner_marks, 0, sizeof runner_marks), UNIT)

#define IS_A_INSTRUCTION(word) ((word) >> (WORD_BITS - 1) == 0)
#define HANDLER_OF(number) (FIRST_COMMON + 2 * (number))

static bool is_ordinary(uint64_t at) { return runner_slots[at] == zRunner_Code && !runner_marks[at]; }

static unsigned char handler_of_word(uint64_t word) {
#define CASE(number, common) case common: return HANDLER_OF(number);
  switch (word) { COMMON_WORDS(CASE) }
  return LEFT_TO_HARNESS;
}

__attribute__((noinline, cold)) static unsigned char choose_handler(uint64_t at) {
  if (!is_ordinary(at)) return LEFT_TO_HARNESS;
  if (!IS_A_INSTRUCTION(zfetch_hack(at))) return handler_of_word(zfetch_hack(at));
  uint64_t next = (at + 1) & 0x7FFF;
  unsigned char of_next = is_ordinary(next) ? handler_of_word(zfetch_hack(next)) : LEFT_TO_HARNESS;
  return of_next == LEFT_TO_HARNESS ? A_ALONE : of_next + 1;
}

/* A handler gets A, D and PC as arguments, so that they stay in the processor's registers, and ends by calling the next
   handler, which the C compiler turns into a jump. It returns how many of the `left` steps have not been made. */
#define HANDLER(name) __attribute__((flatten)) static uint64_t name(uint64_t a, uint64_t d, uint64_t pc, uint64_t left)
typedef uint64_t handler(uint64_t a, uint64_t d, uint64_t pc, uint64_t left);

/* A C-instruction is left to the harness if A is larger than this. */
static uint64_t largest_a;

/* This is `hack_step`, given the word that it would fetch. */
static inline void step_with(uint64_t word) {
  struct zinstruction decoded;
  have_exception = false;
  zdecode_hack(&decoded, word);
  zexecute(decoded);
}

#define STEP(word)          \
  zA = a, zD = d, zPC = pc; \
  step_with(word);          \
  zdriver_note_jump(pc);    \
  a = zA, d = zD, pc = zPC, left--
#define A_STEP STEP(zfetch_hack(pc) & ((UINT64_C(1) << (WORD_BITS - 1)) - 1))
#define C_STEP(word)              \
  if (a > largest_a) return left; \
  STEP(word)
/* A handler makes up to two steps. */
#define CONTINUE return left < 2 ? left : code[handlers[pc]](a, d, pc, left)

#define DECLARATIONS(number, common) static handler word_##number, a_and_word_##number;
#define NAMES(number, common) word_##number, a_and_word_##number,
#define DEFINITIONS(number, common)                \
  HANDLER(word_##number) { C_STEP(common); CONTINUE; } \
  HANDLER(a_and_word_##number) { A_STEP; C_STEP(common); CONTINUE; }

static handler not_chosen, left_to_harness, a_alone;
COMMON_WORDS(DECLARATIONS)
static handler *const code[] = {not_chosen, left_to_harness, a_alone, COMMON_WORDS(NAMES)};
_Static_assert(sizeof code / sizeof *code <= 256,
               "a handler's number must fit in a byte, so COMMON_WORDS can have at most 126 words");

HANDLER(not_chosen) { handlers[pc] = choose_handler(pc); CONTINUE; }
HANDLER(left_to_harness) { return left; }
HANDLER(a_alone) { A_STEP; CONTINUE; }
COMMON_WORDS(DEFINITIONS)

/* The length of a burst is limited, so that the stack stays small even if the C compiler keeps the calls as calls. */
#define MAX_BURST 4096

/* Runs until just before step number `last` at the latest. */
static inline void burst(uint64_t last, uint64_t limit_of_a) {
  uint64_t wanted = last - zdriver_steps < MAX_BURST ? last - zdriver_steps : MAX_BURST;
  largest_a = limit_of_a;
  if (wanted >= 2) zdriver_steps += wanted - code[handlers[zPC]](zA, zD, zPC, wanted);
}

/* These three take the place of the harness's loops of the same names. Each alternates between a burst and a single
   step of the harness's loop, until that loop makes no step. */

static unit fast_driver_run(unit ignored) {
  uint64_t last = zrunner_max_steps;
  do {
    burst(last, UINT64_MAX);
    zrunner_max_steps = zdriver_steps + 1;
  } while (zdriver_steps != last && (zdriver_run(UNIT), zdriver_steps == zrunner_max_steps));
  zrunner_max_steps = last;
  return UNIT;
}

static unit fast_runner_ticks(uint64_t wanted) {
  uint64_t last = zdriver_steps + wanted;
  while (zdriver_steps != last && zrunner_going) {
    burst(last, zrunner_keyboard);
    if (zdriver_steps != last) zrunner_ticks(1);
  }
  return UNIT;
}

static unit fast_runner_live_run(uint64_t wanted) {
  uint64_t last = zdriver_steps + wanted, before;
  do {
    burst(last, zrunner_keyboard);
    before = zdriver_steps;
    if (before != last) zrunner_live_run(1);
  } while (zdriver_steps != before);
  return UNIT;
}
