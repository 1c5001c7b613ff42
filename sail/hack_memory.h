/* The C side of the bindings in memory.sail. zRAM is Sail's C name for the register RAM. */
#define hack_index(at) ((int64_t)(at))
#define hack_write_ram(at, value) (zRAM.data[at] = (value), UNIT)
