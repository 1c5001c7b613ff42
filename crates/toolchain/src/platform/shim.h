/* What Sail's C runtime takes for granted, and MinGW lacks. It goes before every file that hackbuild compiles. */

#define __USE_MINGW_ANSI_STDIO 1
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/types.h>
#include <time.h>
/* gmp.h comes last, because the other headers decide which functions it declares. */
#include <gmp.h>

/* ---- `long` has 32 bits here, and the runtime hands these functions 64. ---- */

static inline void hackbuild_set_ui(mpz_ptr to, uint64_t value) {
  mpz_import(to, 1, 1, sizeof value, 0, 0, &value);
}

static inline void hackbuild_set_si(mpz_ptr to, int64_t value) {
  hackbuild_set_ui(to, value < 0 ? -(uint64_t)value : (uint64_t)value);
  if (value < 0) mpz_neg(to, to);
}

static inline uint64_t hackbuild_get_ui(mpz_srcptr from) {
  _Static_assert(GMP_NUMB_BITS == 64, "hackbuild needs a 64-bit compiler and GMP");
  return mpz_getlimbn(from, 0);
}

static inline int64_t hackbuild_get_si(mpz_srcptr from) {
  return mpz_sgn(from) < 0 ? -hackbuild_get_ui(from) : hackbuild_get_ui(from);
}

#undef mpz_set_ui
#undef mpz_set_si
#undef mpz_get_ui
#undef mpz_get_si
#undef mpz_init_set_ui
#undef mpz_init_set_si
#define mpz_set_ui hackbuild_set_ui
#define mpz_set_si hackbuild_set_si
#define mpz_get_ui hackbuild_get_ui
#define mpz_get_si hackbuild_get_si
#define mpz_init_set_ui(to, value) (mpz_init(to), hackbuild_set_ui(to, value))
#define mpz_init_set_si(to, value) (mpz_init(to), hackbuild_set_si(to, value))

/* ---- Functions of POSIX and GNU ---- */

static inline int hackbuild_asprintf(char **text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  if (length < 0 || !(*text = malloc(length + 1))) return -1;
  va_start(arguments, format);
  vsnprintf(*text, length + 1, format, arguments);
  va_end(arguments);
  return length;
}

static inline ssize_t hackbuild_getline(char **line, size_t *room, FILE *stream) {
  size_t length = 0;
  for (int next = 0; next != '\n' && (next = fgetc(stream)) != EOF;) {
    if (!*line || length + 2 > *room) {
      *room = 2 * length + 64;
      if (!(*line = realloc(*line, *room))) return -1;
    }
    (*line)[length++] = next;
    (*line)[length] = 0;
  }
  return length ? (ssize_t)length : -1;
}

static inline int hackbuild_clock(struct timespec *now) {
  struct timeval coarse;
  gettimeofday(&coarse, NULL);
  now->tv_sec = coarse.tv_sec;
  now->tv_nsec = coarse.tv_usec * 1000;
  return 0;
}

#define asprintf hackbuild_asprintf
#define getline hackbuild_getline
#define clock_gettime(which, now) hackbuild_clock(now)
