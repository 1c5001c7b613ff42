/* Each step is the model's own `hack_step`. Where the word at PC is known to be one of COMMON_WORDS, the compiler works
   out ahead what the model's decoder and ALU do with it, which nearly doubles the speed. No meaning is given here. */

#define LOW_BITS 0x1FFF
#define NUMBER(number, word) [(word) & LOW_BITS] = number,
#define STEP_IF(number, common)                   \
  case number:                                    \
    if (word == common) return zhack_step(UNIT);  \
    break;

static inline unit specialised_step(void) {
  static const unsigned char numbers[LOW_BITS + 1] = {COMMON_WORDS(NUMBER)};
  uint64_t word = zfetch_hack(zPC);
  if (word >> (WORD_BITS - 1) == 0) return zhack_step(UNIT);
  switch (numbers[word & LOW_BITS]) { COMMON_WORDS(STEP_IF) }
  return zhack_step(UNIT);
}
