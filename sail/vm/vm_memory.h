/* The C side of the bindings in vm.sail. zRAM is Sail's C name for the register RAM. */

#define vm_index(at) ((int64_t)(at))
#define vm_signed(value) ((int64_t)(int16_t)(value))

/* The runner has a definition that also keeps a log. */
#ifndef vm_store
#define vm_store(at, value) (zRAM.data[at] = (value), UNIT)
#endif
