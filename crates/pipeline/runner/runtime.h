/* What the C of the bundled model's runner needs of Sail's runtime. No value there is wider than 64 bits, so this
   needs no GMP. C that needs anything more does not compile. */

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Sail's C names an operation by its type. */
#define CREATE(type) create_##type
#define RECREATE(type) recreate_##type
#define KILL(type) kill_##type
#define COPY(type) copy_##type
#define EQUAL(type) eq_##type
#define UNDEFINED(type) undefined_##type
#define CONVERT_OF(to, from) convert_##to##_of_##from

static inline void *allocated(void *memory) {
  if (memory) return memory;
  perror("runner");
  exit(2);
}

#define sail_malloc(size) allocated(malloc(size))
#define sail_new(type) ((type *)sail_malloc(sizeof(type)))
#define sail_new_array(type, count) ((type *)sail_malloc(sizeof(type) * (count)))
#define sail_free free

/* ---- Small values ---- */

typedef int unit;
typedef uint64_t fbits;
typedef int64_t mach_int;

#define UNIT 0
#define eq_unit(x, y) true
#define undefined_unit(ignored) UNIT
#define not(x) (!(x))
#define eq_bool(x, y) ((x) == (y))
#define eq_fbits(x, y) ((x) == (y))
#define safe_rshift(x, n) ((n) >= 64 ? UINT64_C(0) : (uint64_t)(x) >> (n))

static inline fbits fast_sign_extend(fbits bits, uint64_t from, uint64_t to) {
  fbits sign = UINT64_C(1) << (from - 1);
  return ((bits ^ sign) - sign) & safe_rshift(UINT64_MAX, 64 - to);
}

/* ---- Integers. The type is an array, because Sail's C passes an integer by name in order to write to it. ---- */

typedef int64_t sail_int[1];

#define create_sail_int(place) ((*(place))[0] = 0)
#define recreate_sail_int create_sail_int
#define kill_sail_int(place) ((void)0)
#define convert_sail_int_of_mach_int(place, value) ((*(place))[0] = (value))
#define sail_int_get_ui(value) ((uint64_t)(value)[0])
#define mpz_set_ui(place, value) ((place)[0] = (value))

/* ---- Bit vectors that carry their length ---- */

typedef struct {
  uint64_t length;
  fbits bits;
} lbits;

#define create_lbits(place) (*(place) = (lbits){0, 0})
#define recreate_lbits create_lbits
#define kill_lbits(place) ((void)0)
#define undefined_lbits(place, length) (*(place) = (lbits){sail_int_get_ui(length), 0})
#define convert_lbits_of_fbits(place, bits, length, order) (*(place) = (lbits){length, bits})
#define convert_fbits_of_lbits(value, order) ((value).bits)

/* ---- Strings ---- */

typedef char *sail_string;
typedef const char *const_sail_string;

static inline void copy_sail_string(sail_string *place, const_sail_string text) {
  char *copy = strcpy(sail_malloc(strlen(text) + 1), text);
  free(*place);
  *place = copy;
}

static inline void create_sail_string(sail_string *place) {
  *place = NULL;
  copy_sail_string(place, "");
}

#define recreate_sail_string(place) copy_sail_string(place, "")
#define kill_sail_string(place) free(*(place))
#define eq_string(x, y) (strcmp(x, y) == 0)

/* ---- Printing. The text must be what Sail's own runtime prints. ---- */

static FILE *printed, *recorded;

static inline unit write_line(FILE *stream, const_sail_string start, const_sail_string end) {
  fprintf(stream, "%s%s\n", start, end);
  return UNIT;
}

/* In hex if the length is a whole number of digits, and else in binary. */
static inline unit write_bits(FILE *stream, const_sail_string label, lbits value) {
  unsigned digit_bits = value.length % 4 == 0 ? 4 : 1;
  char text[2 + 64 + 1] = {'0', digit_bits == 4 ? 'x' : 'b'};
  char *next = text + 2;
  for (uint64_t left = value.length; left > 0; left -= digit_bits) {
    *next++ = "0123456789ABCDEF"[(value.bits >> (left - digit_bits)) & ((1u << digit_bits) - 1)];
  }
  return write_line(stream, label, text);
}

#define print_endline(text) write_line(printed, text, "")
#define prerr_endline(text) write_line(recorded, text, "")
#define print_bits(label, value) write_bits(printed, label, value)
#define prerr_bits(label, value) write_bits(recorded, label, value)

/* ---- Starting and failing ---- */

#include "forking.h"

static inline void setup_rts(void) {
  if (printed) return;
  printed = stdout;
  recorded = stderr;
}

#define cleanup_rts() ((void)0)

static inline unit sail_assert(bool holds, const_sail_string message) {
  if (holds) return UNIT;
  write_line(recorded, "Assertion failed: ", message);
  leave(EXIT_FAILURE);
}

static inline void sail_match_failure(const_sail_string place) {
  write_line(recorded, "Pattern match failure in ", place);
  leave(EXIT_FAILURE);
}

/* Each step loop becomes one function, with A, D and PC in the processor's registers. */
__attribute__((flatten, noinline)) unit zdriver_run(unit), zrunner_ticks(uint64_t), zrunner_live_run(uint64_t);
/* This function rarely runs, and inlining it would add another copy of the whole step. */
__attribute__((noinline)) unit zrunner_doubtful_tick(unit);
