/* The VM runner's log of the model's latest stores. One command can store once for each word of the stack, and move SP
   as often. */

static uint32_t runner_stores[4096];
static uint64_t runner_store_count;

static inline unit runner_logged_store(uint64_t at, uint64_t value) {
  runner_stores[runner_store_count++ % 4096] = at << 16 | value;
  return UNIT;
}

#undef vm_store
#define vm_store(at, value) (runner_logged_store(at, value), zRAM.data[at] = (value), UNIT)
#define runner_count_stores(ignored) runner_store_count
#define runner_stored(number) ((uint64_t)runner_stores[(number) % 4096])
