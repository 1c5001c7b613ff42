/* Each step is the model's own `vm_step`. Where the code of the command at PC is known, the compiler works out ahead what
   the model's decoder makes of that command, which triples the speed. This file does not define what any command
   does. */

#define STEP_IF(known) \
  case known:          \
    if (code == known) return zvm_step(UNIT); \
    break;

__attribute__((flatten)) static inline unit specialised_step(void) {
  uint64_t code = zPROGRAM.data[zPC] >> 48 & 0xFF;
  switch (code) {
    STEP_IF(1) STEP_IF(2) STEP_IF(3) STEP_IF(4) STEP_IF(5) STEP_IF(6) STEP_IF(7) STEP_IF(8) STEP_IF(9)
    STEP_IF(10) STEP_IF(11) STEP_IF(12) STEP_IF(13) STEP_IF(14) STEP_IF(15) STEP_IF(16) STEP_IF(17)
  }
  return zvm_step(UNIT);
}
